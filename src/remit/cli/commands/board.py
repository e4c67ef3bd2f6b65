"""Working the board, and changing it."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from remit.cli.command import AsJson, TicketId, load_app, print_json, print_ticket

if TYPE_CHECKING:
    from remit.app import App
    from remit.daemon.daemon import Daemon

Slots = Annotated[int, typer.Option(metavar="N", min=1, help="Tickets at one time.")]
Blockers = list[str] | None


async def work(
    slots: Slots = 4,
    until_idle: Annotated[bool, typer.Option("--until-idle", help="Exit when nothing more can run.")] = False,
    as_json: AsJson = False,
) -> None:
    """Work the board.

    SIGTERM lets running tickets end first. Ctrl-C hands them back to the board, with their work kept.
    """
    from remit.cli.views import screens
    from remit.cli.views.terminal import out
    from remit.domain.documents import ticket_document

    app = load_app()
    daemon = daemon_for(app, slots)
    await daemon.work(until_idle=until_idle)
    stored = app.store.tickets()
    tickets = [ticket for ticket in stored if ticket.on_board]
    if as_json:
        print_json([ticket_document(ticket) for ticket in tickets])
    elif left := [ticket for ticket in tickets if not ticket.card.finished]:
        out.print(screens.board(left, stored, out.width))
    else:
        print("Nothing is left on the board.")


def daemon_for(app: "App", slots: int) -> "Daemon":
    """One that reports on standard error, and drains at SIGTERM."""
    import asyncio
    import signal

    from remit.cli.views.live import print_event, print_status
    from remit.daemon.daemon import Daemon
    from remit.daemon.engine import engine_for

    daemon = Daemon(app, engine_for(app, slots, partial(print_event, endings=True)), slots, print_status)
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, daemon.drain)
    return daemon


def edit(
    id: TicketId,
    priority: Annotated[int | None, typer.Option(metavar="N", help="A higher one runs first.")] = None,
    assignee: Annotated[str | None, typer.Option(metavar="NAME", help="A person, or agent.")] = None,
    after: Annotated[Blockers, typer.Option(metavar="ID", help="Add a blocker. Repeats.")] = None,
    not_after: Annotated[Blockers, typer.Option(metavar="ID", help="Remove a blocker. Repeats.")] = None,
    as_json: AsJson = False,
) -> None:
    """Change a ticket's priority, assignee or blockers."""
    from remit.tickets import board

    app = load_app()
    ticket = board.edit(
        app, id, app.user, priority=priority, assignee=assignee, after=after or (), not_after=not_after or ()
    )
    print_ticket(ticket, as_json, f"{ticket.id} is changed.")


def comment(id: TicketId, words: Annotated[list[str], typer.Argument(metavar="TEXT")], as_json: AsJson = False) -> None:
    """Comment on a ticket, for people. Agents get the request alone."""
    from remit.tickets import board

    app = load_app()
    print_ticket(board.comment(app, id, " ".join(words), app.user), as_json, "Recorded.")


def done(id: TicketId, as_json: AsJson = False) -> None:
    """Mark a person's ticket done, or a branch merged."""
    from remit.tickets import board

    app = load_app()
    ticket = board.mark_done(app, id, app.user)
    print_ticket(ticket, as_json, f"{ticket.id} is done.")


def retry(id: TicketId, as_json: AsJson = False) -> None:
    """Put a failed or stopped ticket back on the board."""
    from remit.tickets import resuming

    app = load_app()
    ticket = resuming.resume(app, id, app.user)
    print_ticket(ticket, as_json, f"{ticket.id} is back on the board.")
