"""Jira as the board, on Cloud and Data Center."""

from remit.channels.trackers.jira.channel import JiraChannel

__all__ = ["JiraChannel"]
