"""Jira as the board, on Cloud and Data Center."""
