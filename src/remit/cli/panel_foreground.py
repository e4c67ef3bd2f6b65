"""Running a panel in a terminal: its live view, the prompt at each pause, and its ending."""

import asyncio
import sys
import threading
from contextlib import suppress
from pathlib import Path

from rich.text import Text

from remit.app import App
from remit.cli.command import DONE, FAILED, INTERRUPTED, print_json
from remit.cli.prompt import prompt
from remit.cli.views.panel import PanelView, wrap_quoted
from remit.cli.views.terminal import err, indented, lines, out, text
from remit.display.numbers import duration, spending
from remit.domain.errors import RemitError
from remit.domain.ticket import Ticket
from remit.domain.wording import printable
from remit.panels.moderator import Choice
from remit.panels.report import conclusion
from remit.panels.state import PanelState
from remit.panels.stored import panel_document, read_panel_state
from remit.panels.transcript import transcript_path, write_transcript
from remit.run.attempt import run_ticket
from remit.run.jobs.panel import PanelJob
from remit.store import StoreUnavailable, Superseded
from remit.tickets.panel_drafts import DraftRequest

_AT_A_PAUSE = "Enter to go on · add TEXT for more background · ask TEXT · stop to conclude now"


async def run_panel_in_foreground(
    app: App,
    id: str,
    as_json: bool,
    full: bool = True,
    *,
    pause: bool = False,
    only_read: bool = False,
    draft_request: DraftRequest | None = None,
) -> int:
    """Returns the exit status."""
    id, state = app.store.ticket(id).id, read_panel_state(app.store, id)
    if state.panel and not only_read:
        raise RemitError(f"{id} is not a panel.\nCarry on with `remit resume {id}`, or use --read for its review.")
    view = PanelView(state, (err if as_json else out) if full else None, err)
    view.print_history(id)
    status = DONE if only_read else await _run(app, id, state, view, pause)

    ticket, path = app.store.ticket(id), transcript_path(app.home, id, state.panel)
    if ticket.status != "running" or not path.exists():  # Another machine may have run it.
        write_transcript(path, state, None if state.panel or ticket.is_live else ticket)
    document, last = panel_document(ticket, state, path), _next_step(ticket, state)
    if draft_request and status == DONE:
        try:
            if not state.result:
                raise RemitError("the panel has not concluded.")
            document["draft"] = made = (await draft_request.open_draft(app, ticket, state)).id
            last = f"{made} is a draft. Read it with `remit show {made}`, and start it with `remit approve {made}`."
        except RemitError as error:
            status = FAILED
            err.print(text(f"error: no draft was made: {error}\nThen: remit panel --read {id} --draft"))
    if as_json:
        print_json(document)
    else:
        out.print(_ending(ticket, state, path, last))
    return status


def _ending(ticket: Ticket, state: PanelState, transcript: Path, next_step: str) -> Text:
    rows = wrap_quoted(out, [*conclusion(state, state.result).split("\n"), ""]) if state.result else []
    if not state.panel:
        totals = f"{'in' if ticket.status == 'done' else 'after'} {duration(ticket.seconds)} · {spending(ticket.usage)}"
        rows += [
            text(f"{ticket.id} {ticket.status} {totals}", "bold"),
            *[indented(ticket.reason)] * bool(ticket.reason),
        ]
    return lines(*rows, text(f"Transcript: {transcript}"), text(next_step, "dim") if next_step else None)


async def _run(app: App, id: str, state: PanelState, view: PanelView, pause: bool) -> int:
    try:
        with view.open():
            job = PanelJob(app, app.store.ticket(id), state, _ask_person if pause else None)
            await run_ticket(app, id, view.on_event, job=job)
    except asyncio.CancelledError:
        return INTERRUPTED
    except Superseded:
        return FAILED
    except StoreUnavailable as error:
        raise StoreUnavailable(f"{error}\nThen carry on with `remit resume {id}`.") from None
    return DONE if app.store.ticket(id).status == "done" else FAILED


def _next_step(ticket: Ticket, state: PanelState) -> str:
    if state.panel or ticket.status == "running":
        return ""
    if ticket.status != "done":
        return f"Carry on with `remit resume {ticket.id}`."
    return "" if state.is_complete else f"To ask the judge again: remit resume {ticket.id}"


async def _ask_person() -> Choice:
    """The end of input means go on."""
    while True:
        err.print(_AT_A_PAUSE, style="dim")
        try:
            line = await prompt("Panel") if sys.stdin and sys.stdin.isatty() else await _piped_line()
        except asyncio.CancelledError:
            with suppress(OSError):
                err.print()  # off the prompt's line
            raise
        verb, _, rest = printable(line or "").strip().partition(" ")
        match verb.casefold(), rest.strip():
            case ("" | "go", "" | "on"):
                return "go", ""
            case ("stop", ""):
                return "stop", ""
            case ("add", words) if words:
                return "add", words
            case ("ask", words) if words:
                return "ask", words


async def _piped_line() -> str:
    """Read by a daemon thread, so that a silent pipe cannot keep the process from ending."""
    loop = asyncio.get_running_loop()
    typed: asyncio.Queue[str] = asyncio.Queue()

    def read() -> None:
        line = ""
        with suppress(OSError, ValueError):
            line = sys.stdin.readline() if sys.stdin else ""
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(typed.put_nowait, line)

    threading.Thread(target=read, daemon=True).start()
    return await typed.get()
