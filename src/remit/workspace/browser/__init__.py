"""`remit-browser`: a real Chromium for agents, inside their sandbox."""

from remit.workspace.browser.browser import Browser

__all__ = ["Browser"]
