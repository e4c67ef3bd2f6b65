"""Reading a ticket's change, and approving work that is held."""

from remit.app import App
from remit.domain.errors import RemitError
from remit.domain.ticket import Ticket
from remit.tickets.answers import answer


async def patch_of(app: App, id: str) -> bytes:
    """The ticket's change, for `git apply`."""
    ticket = app.store.ticket(id)
    repo = await app.repository(ticket.order.repo)
    if not (commit := (ticket.branch and await repo.tip(ticket.branch)) or ticket.commit):
        raise RemitError(f"{ticket.id} has changed nothing.")
    return await repo.trees.patch(await repo.describe(commit, "%P"), commit)


def approve_landing(app: App, id: str, by: str, message: str | None = None) -> Ticket:
    ticket = app.store.ticket(id)
    if not ticket.question or ticket.question.kind != "land":
        raise RemitError(
            f"{ticket.id} does not wait for approval; it is {ticket.status}.\nSee `remit show {ticket.id}`."
        )
    return answer(app, id, "yes", by, ticket.question)[0]
