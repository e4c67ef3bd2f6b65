"""One attempt at a ticket: claim, heartbeat and ending."""
