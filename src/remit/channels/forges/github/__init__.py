"""GitHub: mentions, reviews and CI results in; comments and pull requests out."""

from remit.channels.forges.github.channel import GitHubChannel

__all__ = ["GitHubChannel"]
