"""Reverting what a ticket landed."""

from remit.app import App
from remit.domain import events
from remit.domain.deliveries import Delivery
from remit.domain.errors import RemitError
from remit.domain.ticket import Ticket
from remit.domain.wording import listed, printable
from remit.git import Repository
from remit.git.checkouts import require_no_overlap, update_checkouts
from remit.run.sharing import repository_for
from remit.store.record import TicketRecord


async def undo(app: App, id: str, by: str) -> Ticket:
    """Add one commit that reverts all of the ticket's. It is a person's act, so it passes no gate."""
    ticket = app.store.ticket(id)
    id, target = ticket.id, ticket.order.target
    if ticket.commit is None:
        raise RemitError(f"{id} has landed nothing, so there is nothing to undo.")
    repo = await (repository_for(app, ticket) if ticket.order.in_pull_request else app.repository(ticket.order.repo))
    async with repo.lock():
        record = TicketRecord.read(app.store, id)
        if undone := record.ticket.undone_by:
            raise RemitError(f"{id} was undone already, by {undone[:7]}.")
        if record.ticket.is_live:
            raise RemitError(f"{id} is still at work, and may land more.\nStop it first, with `remit stop {id}`.")
        tip, commits = await repo.tip(target), await _on_target(repo, target, record.deliveries)
        if tip is None or not commits:
            raise RemitError(f"{id}'s commit, {ticket.commit[:7]}, is not on {target}, so there is nothing to undo.")
        tree = await _reverted(repo, tip, commits)
        changes = await repo.trees.changes(tip, tree)
        if not changes:
            raise RemitError(f"{target} no longer has {id}'s changes, so there is nothing to undo.")
        await require_no_overlap(repo, target, changes, then="try again")
        subject = await repo.describe(commits[-1], "%s")
        reverts = "".join(f"This reverts commit {commit}.\n" for commit in commits)
        revert = await repo.commit(tree, tip, f'Revert "{subject}"\n\n{reverts}\nRemit-Undo: {id}\n')
        if not await repo.move(target, revert, tip, f"undo {id}"):
            raise RemitError(f"{target} moved meanwhile. Nothing was changed.\nTry again.")
        ticket, _ = app.store.append(id, events.Undone(commit=revert, by=by))
        await update_checkouts(repo, target, tip, revert)
    return ticket


async def _on_target(repo: Repository, target: str, deliveries: list[Delivery]) -> list[str]:
    """The newest first. A forge's squash stands for the commits that it was made from."""
    commits = []
    for delivery in reversed(deliveries):
        for commit in filter(None, (delivery.commit, delivery.merged_as)):
            if await repo.contains(target, commit):
                commits.append(commit)
                break
    return list(dict.fromkeys(commits))


async def _reverted(repo: Repository, tree: str, commits: list[str]) -> str:
    for commit in commits:
        tree, conflicts = await repo.trees.merge(commit, tree, f"{commit}^")
        if conflicts:
            raise RemitError(
                f"later commits changed the same lines of {printable(listed(conflicts))}. Nothing was changed.\n"
                f"Revert it by hand, with `git revert {' '.join(each[:7] for each in commits)}`."
            )
    return tree
