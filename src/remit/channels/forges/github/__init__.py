"""GitHub: mentions, reviews and CI results in; comments and pull requests out."""
