"""Reverting what a ticket landed."""

from remit.app import App
from remit.domain import events
from remit.domain.errors import RemitError
from remit.domain.ticket import Ticket
from remit.domain.wording import listed, printable
from remit.git.checkouts import require_no_overlap, update_checkouts


async def undo(app: App, id: str, by: str) -> Ticket:
    """Add a commit that reverts the ticket's. It is a person's act, so it passes no gate."""
    ticket = app.store.ticket(id)
    commit, target = ticket.commit, ticket.order.target
    if commit is None:
        raise RemitError(f"{ticket.id} has landed nothing, so there is nothing to undo.")
    repo = await app.repository(ticket.order.repo)
    async with repo.lock():
        if undone := app.store.ticket(id).undone_by:
            raise RemitError(f"{ticket.id} was undone already, by {undone[:7]}.")
        tip = await repo.tip(target)
        if tip is None or not await repo.contains(target, commit):
            raise RemitError(f"{ticket.id}'s commit, {commit[:7]}, is not on {target}, so there is nothing to undo.")
        tree, conflicts = await repo.trees.merge(commit, tip, f"{commit}^")
        if conflicts:
            raise RemitError(
                f"later commits changed the same lines of {printable(listed(conflicts))}. Nothing was changed.\n"
                f"Revert it by hand, with `git revert {commit[:7]}`."
            )
        changes = await repo.trees.changes(tip, tree)
        if not changes:
            raise RemitError(f"{target} no longer has {ticket.id}'s changes, so there is nothing to undo.")
        await require_no_overlap(repo, target, changes, then="try again")
        subject = await repo.describe(commit, "%s")
        message = f'Revert "{subject}"\n\nThis reverts commit {commit}.\n\nRemit-Undo: {ticket.id}\n'
        revert = await repo.commit(tree, tip, message)
        if not await repo.move(target, revert, tip, f"undo {ticket.id}"):
            raise RemitError(f"{target} moved meanwhile. Nothing was changed.\nTry again.")
        ticket, _ = app.store.append(id, events.Undone(commit=revert, by=by))
        await update_checkouts(repo, target, tip, revert)
    return ticket
