"""Working the board, and changing it."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from remit.cli.command import AsJson, TicketId, load_app, print_json, print_ticket
from remit.domain.errors import RemitError
from remit.domain.wording import listed

if TYPE_CHECKING:
    from remit.app import App
    from remit.daemon.daemon import Daemon

Slots = Annotated[int, typer.Option(metavar="N", min=1, help="Tickets at one time.")]
Several = list[str] | None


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
    after: Annotated[Several, typer.Option(metavar="ID", help="Add a blocker. Repeats.")] = None,
    not_after: Annotated[Several, typer.Option(metavar="ID", help="Remove a blocker. Repeats.")] = None,
    request: Annotated[str | None, typer.Option(metavar="TEXT", help="A draft's new request; - reads it in.")] = None,
    scope: Annotated[Several, typer.Option(metavar="GLOB", help="Replace a draft's paths. Repeats.")] = None,
    check: Annotated[Several, typer.Option(metavar="CMD", help="Replace a draft's checks. Repeats.")] = None,
    accept: Annotated[Several, typer.Option(metavar="TEXT", help="Replace a draft's criteria. Repeats.")] = None,
    drop: Annotated[bool, typer.Option("--drop", help="Drop a draft. `retry` restores it.")] = False,
    relink: Annotated[bool | None, typer.Option(help="With --drop: let what comes after it run without it.")] = None,
    as_json: AsJson = False,
) -> None:
    """Change a ticket's priority, assignee or blockers. Rewrite or drop a draft."""
    from remit.settings.text import read_task
    from remit.tickets import board
    from remit.tickets.drafts import Rewrite

    if relink is not None and not drop:
        raise RemitError("only a draft that is dropped has tickets to relink.\nAdd --drop.")
    if drop:
        if any(given is not None for given in (priority, assignee, after, not_after, request, scope, check, accept)):
            raise RemitError("--drop cannot go with other changes.\nGive one or the other.")
        return _drop(load_app(), id, relink, as_json)
    app, rewrite = load_app(), Rewrite(read_task(Path("-")) if request == "-" else request, scope, check, accept)
    ticket = board.edit(
        app,
        id,
        app.user,
        priority=priority,
        assignee=assignee,
        after=after or (),
        not_after=not_after or (),
        rewrite=rewrite,
    )
    return print_ticket(ticket, as_json, f"{ticket.id} is changed.")


def _drop(app: "App", id: str, relink: bool | None, as_json: bool) -> None:
    from remit.tickets import drafts

    draft = app.store.ticket(id)
    names = listed(other.id for other in drafts.followers(app, draft.id) if not other.dropped)
    if names and relink is None and draft.can_be_dropped:
        stranded = f"without {draft.id}, {names} could never run."
        offer = f"come after {listed(draft.after)} instead" if draft.after else "go ahead without it"
        if as_json or not (sys.stdin and sys.stdin.isatty()):
            raise RemitError(f"{stranded}\nAdd --relink to let them {offer}, or --no-relink to leave them blocked.")
        relink = typer.confirm(f"{stranded[0].upper()}{stranded[1:]} Let them {offer}?", default=True)
    ticket, others = drafts.drop(app, id, app.user, relink=relink)
    lines = [f"{ticket.id} is dropped. `remit retry {ticket.id}` makes it a draft again."]
    for other in others:
        place = f"now comes after {listed(other.after) or 'nothing'}" if relink else f"stays blocked by {ticket.id}"
        lines.append(f"{other.id} {place}.")
    print_ticket(ticket, as_json, "\n".join(lines))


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
    place = "a draft again" if ticket.status == "draft" else "back on the board"
    print_ticket(ticket, as_json, f"{ticket.id} is {place}.")
