"""Commands that only read."""

import sys
import time
from typing import Annotated, Literal

import typer

from remit.cli.command import AsJson, TicketId, load_app, print_json
from remit.cli.commands.serve import require_web

_FOLLOW_SECONDS = 0.2


def list_(
    everything: Annotated[bool, typer.Option("--all", help="Chats, plans and panels too.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the tickets, what blocks what, and the critical path."""
    from remit.cli.views import screens
    from remit.cli.views.terminal import out
    from remit.domain.documents import board_documents

    stored = load_app().store.tickets()
    tickets = [ticket for ticket in stored if everything or ticket.on_board]
    if as_json:
        print_json(board_documents(tickets, stored))
    else:
        out.print(screens.board(tickets, stored, out.width if out.is_terminal else 200))


def show(
    id: TicketId,
    html: Annotated[bool, typer.Option("--html", help="Write its evidence page, as one self-contained file.")] = False,
    language: Annotated[Literal["en", "zh"], typer.Option("--lang", help="For --html.")] = "en",
    as_json: AsJson = False,
) -> None:
    """Show a ticket's evidence, mandate, cost and diff."""
    from remit.cli.views.details import TicketDetails
    from remit.cli.views.terminal import out

    if html:
        _export(id, language, as_json)
    elif as_json:
        print_json(TicketDetails(load_app().store, id).document())
    else:
        out.print(TicketDetails(load_app().store, id).screen())


def _export(id: str, language: str, as_json: bool) -> None:
    require_web("remit show --html")
    from remit.web.export import evidence_file

    app = load_app()
    id = app.store.ticket(id).id
    page = evidence_file(app, id, language)
    if as_json:
        print_json({"id": id, "html": page})
    elif sys.stdout.isatty():
        # Nobody reads HTML in a terminal, and a file in the checkout would be one more change there.
        (file := app.home.state / "exports" / f"{id}.html").parent.mkdir(exist_ok=True)
        file.write_text(page, encoding="utf-8")
        print(f"Wrote {file.as_uri()}\nTo choose the place: remit show {id} --html > FILE")
    else:
        sys.stdout.buffer.write(page.encode())


def log(
    id: TicketId,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until the ticket ends or waits.")] = False,
    as_json: AsJson = False,
) -> None:
    """Print a ticket's events. With --json, each is whole, on a line of its own."""
    from remit.cli.views.event_lines import event_line
    from remit.cli.views.terminal import out, text
    from remit.domain.documents import entry_document

    store = load_app().store
    seen = 0
    while True:
        # The status is read first, so that the last events are not missed.
        live = store.ticket(id).status in ("todo", "running")
        for entry in store.entries(id, after=seen):
            seen = entry.seq
            if as_json:
                print_json(entry_document(entry))
            elif line := event_line(entry.event):
                out.print(text(f"{entry.at.astimezone():%H:%M:%S}", "dim"), line)
        if not (follow and live):
            return
        time.sleep(_FOLLOW_SECONDS)
