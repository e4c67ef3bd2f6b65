"""What a ticket's folder holds, and for how long."""

from pathlib import Path

from remit.domain.ticket import Ticket
from remit.sandbox import remove_tree


def remove_unneeded(folder: Path, ticket: Ticket) -> None:
    """Remove what a ticket whose work is safe no longer needs. One that waits keeps its installs and builds."""
    if ticket.status == "done":
        remove_tree(folder)
    elif ticket.status in ("failed", "stopped") or ticket.cannot_start:  # The next try starts from the mended target.
        remove_worktree(folder)


def remove_worktree(folder: Path) -> None:
    """All but `outputs`, which the Executor's history points into."""
    # First the mark that makes a worktree count as work, in case the rest is cut short.
    (folder / "worktree" / "base").unlink(missing_ok=True)
    for path in folder.glob("*"):
        if path.name != "outputs":
            remove_tree(path)


def clear_scratch(folder: Path) -> None:
    """Checkouts and copies that a killed attempt left."""
    for path in (*folder.glob("checkout-*"), *folder.glob("copy-*")):
        remove_tree(path)
