"""`remit-browser`: a real Chromium for agents, inside their sandbox."""
