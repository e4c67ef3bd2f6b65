"""Deleting what a ticket's folder no longer needs."""

from pathlib import Path

from remit.domain.ticket import Ticket
from remit.sandbox import remove_tree


def remove_unneeded(folder: Path, ticket: Ticket) -> None:
    """Call it once the work is saved. A ticket that waits keeps its installs and builds."""
    if ticket.status == "done":
        remove_tree(folder)
    elif ticket.status in ("failed", "stopped") or ticket.cannot_start:  # The next try starts from the mended target.
        remove_worktree(folder)


def remove_worktree(folder: Path) -> None:
    """Remove all but `outputs`, which the Executor's history points into."""
    # This file goes first, so that a half-deleted worktree is never taken for work.
    (folder / "worktree" / "base").unlink(missing_ok=True)
    for path in folder.glob("*"):
        if path.name != "outputs":
            remove_tree(path)


def clear_scratch(folder: Path) -> None:
    """Remove the checkouts and copies that a killed attempt left."""
    for path in (*folder.glob("checkout-*"), *folder.glob("copy-*")):
        remove_tree(path)
