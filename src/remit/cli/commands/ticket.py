"""Commands that act on a ticket."""

from typing import TYPE_CHECKING, Annotated

import typer

from remit.cli.command import AsJson, TicketId, load_app, print_json, print_ticket

if TYPE_CHECKING:
    from remit.domain.ticket import Ticket


def answer(
    id: TicketId,
    words: Annotated[list[str], typer.Argument(metavar="yes|no|defer|TEXT")],
    as_json: AsJson = False,
) -> None:
    """Answer a ticket's question. `resume` then carries on."""
    from remit.tickets import answers

    app = load_app()
    ticket, answered = answers.answer(app, id, " ".join(words), app.user)
    draft = f" The proposal is now the draft {answered.draft}." if answered.draft else ""
    stopped = f"{_stopped(ticket)} `remit resume {ticket.id}` asks again."
    recorded = f"Recorded.{draft} Carry on with `remit resume {ticket.id}`."
    print_ticket(ticket, as_json, stopped if ticket.latest.status == "stopped" else recorded)


def tell(id: TicketId, words: Annotated[list[str], typer.Argument(metavar="TEXT")], as_json: AsJson = False) -> None:
    """Add to a ticket's request, while it runs or afterwards."""
    from remit.tickets import review

    app = load_app()
    ticket = review.tell(app, id, " ".join(words), app.user)
    then = (
        "Its Executor gets it at the next step." if ticket.status == "running" else f"Run `remit resume {ticket.id}`."
    )
    print_ticket(ticket, as_json, f"Recorded. {then}")


def approve(
    ids: Annotated[list[str] | None, typer.Argument(metavar="ID...")] = None,
    whole_plan: Annotated[bool, typer.Option("--all", help="The whole plan: these tickets', or the latest.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make drafts ready to run."""
    from remit.domain.documents import ticket_document
    from remit.tickets import answers

    app = load_app()
    tickets = answers.approve(app, ids or (), app.user, whole_plan=whole_plan)
    if as_json:
        print_json([ticket_document(ticket) for ticket in tickets])
    else:
        print(f"Approved {', '.join(ticket.id for ticket in tickets)}. Start with `remit work`.")


async def stop(id: TicketId, as_json: AsJson = False) -> None:
    """Stop a ticket. Its work is kept, and it can be resumed."""
    from remit.domain.wording import listed
    from remit.tickets import cleanup, drafts

    app = load_app()
    ticket = await cleanup.stop(app, id, app.user)
    said = _stopped(ticket)
    if ticket.can_be_dropped and (blocked := listed(other.id for other in drafts.followers(app, ticket.id))):
        said += f" It blocks {blocked}. To go on without it: remit edit {ticket.id} --drop --relink"
    print_ticket(ticket, as_json, said)


def _stopped(ticket: "Ticket") -> str:
    what, latest = f"The follow-up to {ticket.id}" if ticket.unfinished else ticket.id, ticket.latest
    return f"{what} is {latest.status}." + (f" Its work is on {latest.branch}." if latest.branch else "")


async def undo(id: TicketId, as_json: AsJson = False) -> None:
    """Revert what a ticket landed, follow-ups included, with one new commit."""
    from remit.tickets.undo import undo

    app = load_app()
    ticket = await undo(app, id, app.user)
    print_ticket(ticket, as_json, f"{ticket.id} is reverted on {ticket.order.target} by {ticket.undone_by:.7}.")
