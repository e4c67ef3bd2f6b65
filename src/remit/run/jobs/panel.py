"""One attempt at a panel. As a ticket it has a journal, a cost limit, `stop` and resuming."""

import asyncio
import time
from dataclasses import replace

from remit.agents.tasks import alongside
from remit.app import App
from remit.domain import events
from remit.domain.errors import Pause, RemitError
from remit.domain.ticket import Ticket
from remit.panels.document import read_panel_state
from remit.panels.models import PanelModels
from remit.panels.moderator import Moderator, Person
from remit.panels.report import conclusion
from remit.panels.state import PanelState
from remit.panels.tools import empty_repository
from remit.panels.transcript import transcript_path, write_transcript
from remit.run.claims import Taken, claim
from remit.run.endings import ending_for
from remit.sandbox import remove_tree
from remit.store import Journal, Stopped, StoreUnavailable, Superseded
from remit.store.journal import Listener
from remit.workspace.workspace import Workspace

_WATCH_SECONDS = 0.25


async def run_panel(app: App, id: str, state: PanelState, listener: Listener, person: Person | None = None) -> None:
    """Take the panel as far as it goes, keeping `minutes` up to date. Cancelling stops it cleanly."""
    ticket = app.store.ticket(id)
    if ticket.status == "running" and not app.is_abandoned(ticket):
        raise Taken(ticket.id)
    if ticket.status == "done":
        if state.is_settled:
            return
        ticket, _ = app.store.append(ticket.id, events.Approved(by=app.user))
    path, started = transcript_path(app.home, ticket.id), time.monotonic()
    with claim(app, ticket, listener) as journal:
        state.on_change = lambda: write_transcript(path, state)
        state.on_change()
        try:
            await alongside(_hold(app, journal, state, person), _watch(journal))
        except (Superseded, StoreUnavailable):
            raise
        except asyncio.CancelledError:
            _end(app, journal, state, Stopped("interrupted"), time.monotonic() - started)
            raise
        except Exception as error:
            _end(app, journal, state, error, time.monotonic() - started)
        else:
            _end(app, journal, state, None, time.monotonic() - started)


def end_unclaimed_panel(app: App, ticket: Ticket, ending: Exception) -> Ticket:
    """End a panel that no process has. What members had said by then becomes their statements."""
    with claim(app, ticket) as journal:
        state = read_panel_state(app.store, ticket.id)
        for (round, member), text in list(state.speaking.items()):
            stated = events.Stated(member=member, round=round, text=text, ending="interrupted", reason=str(ending))
            state.take_down(journal, stated)
        _end(app, journal, state, ending, 0)
        return journal.ticket


def _end(app: App, journal: Journal, state: PanelState, error: Exception | None, seconds: float) -> None:
    if isinstance(error, Pause | OSError):
        error = RemitError(str(error))  # No daemon takes a panel up again, so it has nothing to wait for.
    journal.record(*ending_for(error, journal, app.settings.limits, seconds))
    remove_tree(app.folder(journal.ticket.id))
    write_transcript(transcript_path(app.home, journal.ticket.id), state, journal.ticket)


async def _hold(app: App, journal: Journal, state: PanelState, person: Person | None) -> None:
    workspace = await _workspace(app, journal, state) if state.brief.has_tools else None
    async with PanelModels(app.settings, journal.ticket.order.model) as models:
        result = await Moderator(journal, state, models, workspace, person).hold()
    journal.record(events.Delivered(report=conclusion(state, result)))


async def _workspace(app: App, journal: Journal, state: PanelState) -> Workspace:
    order, folder, subject = journal.ticket.order, app.folder(journal.ticket.id), state.brief.subject
    remove_tree(folder)  # what a killed attempt left
    if subject and subject.tree:
        return app.workspace(await app.repository(order.repo), order, folder)
    return replace(app.workspace(await empty_repository(folder / "empty"), order, folder), prepare=(), carry=())


async def _watch(journal: Journal) -> None:
    """Show that this attempt lives, and end it if it should."""
    while True:
        for _ in range(4):
            await asyncio.sleep(_WATCH_SECONDS)
            if reason := journal.confirm().stop_reason:
                raise Stopped(reason)
        journal.show_life()
