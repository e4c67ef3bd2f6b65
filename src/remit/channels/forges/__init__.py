"""Services that host repositories."""
