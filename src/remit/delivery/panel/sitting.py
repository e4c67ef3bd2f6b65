"""One attempt at a panel. As a ticket it has a journal, a cost limit, `stop` and resuming."""

import asyncio
import time
from dataclasses import replace

from remit.agents.tasks import alongside
from remit.delivery.claims import Taken, claim
from remit.delivery.endings import ending_for
from remit.delivery.host import Host
from remit.domain import events
from remit.domain.errors import Pause, RemitError
from remit.domain.ticket import Ticket
from remit.panels.desks import empty_repository
from remit.panels.document import read_minutes
from remit.panels.minutes import Minutes
from remit.panels.models import PanelModels
from remit.panels.moderator import Moderator, Person
from remit.panels.report import conclusion
from remit.panels.transcript import transcript_path, write_transcript
from remit.sandbox import remove_tree
from remit.store import Journal, Stopped, StoreUnavailable, Superseded
from remit.store.journal import Listener
from remit.workspace.workspace import Workspace

_WATCH_SECONDS = 0.25


async def sit(host: Host, id: str, minutes: Minutes, listener: Listener, person: Person | None = None) -> None:
    """Take the panel as far as it goes, keeping `minutes` up to date. Cancelling stops it cleanly."""
    ticket = host.store.ticket(id)
    if ticket.status == "running" and not host.is_abandoned(ticket):
        raise Taken(ticket.id)
    if ticket.status == "done":
        if minutes.is_settled:
            return
        ticket, _ = host.store.append(ticket.id, events.Approved(by=host.user))
    path, started = transcript_path(host.home, ticket.id), time.monotonic()
    with claim(host, ticket, listener) as journal:
        minutes.on_change = lambda: write_transcript(path, minutes)
        minutes.on_change()
        try:
            await alongside(_hold(host, journal, minutes, person), _watch(journal))
        except (Superseded, StoreUnavailable):
            raise
        except asyncio.CancelledError:
            _end(host, journal, minutes, Stopped("interrupted"), time.monotonic() - started)
            raise
        except Exception as error:
            _end(host, journal, minutes, error, time.monotonic() - started)
        else:
            _end(host, journal, minutes, None, time.monotonic() - started)


def wind_up_panel(host: Host, ticket: Ticket, ending: Exception) -> Ticket:
    """End a panel that no process has. What members had said by then becomes their statements."""
    with claim(host, ticket) as journal:
        minutes = read_minutes(host.store, ticket.id)
        for (round, member), text in list(minutes.speaking.items()):
            stated = events.Stated(member=member, round=round, text=text, ending="interrupted", reason=str(ending))
            minutes.take_down(journal, stated)
        _end(host, journal, minutes, ending, 0)
        return journal.ticket


def _end(host: Host, journal: Journal, minutes: Minutes, error: Exception | None, seconds: float) -> None:
    if isinstance(error, Pause | OSError):
        error = RemitError(str(error))  # No daemon takes a panel up again, so it has nothing to wait for.
    journal.record(*ending_for(error, journal, host.settings.limits, seconds))
    remove_tree(host.folder(journal.ticket.id))
    write_transcript(transcript_path(host.home, journal.ticket.id), minutes, journal.ticket)


async def _hold(host: Host, journal: Journal, minutes: Minutes, person: Person | None) -> None:
    workspace = await _workspace(host, journal, minutes) if minutes.brief.has_tools else None
    async with PanelModels(host.settings, journal.ticket.order.model) as models:
        result = await Moderator(journal, minutes, models, workspace, person).hold()
    journal.record(events.Delivered(report=conclusion(minutes, result)))


async def _workspace(host: Host, journal: Journal, minutes: Minutes) -> Workspace:
    order, folder, subject = journal.ticket.order, host.folder(journal.ticket.id), minutes.brief.subject
    remove_tree(folder)  # what a killed attempt left
    if subject and subject.tree:
        return host.workspace(await host.repository(order.repo), order, folder)
    return replace(host.workspace(await empty_repository(folder / "empty"), order, folder), prepare=(), carry=())


async def _watch(journal: Journal) -> None:
    """Show that this attempt lives, and end it if it should."""
    while True:
        for _ in range(4):
            await asyncio.sleep(_WATCH_SECONDS)
            if reason := journal.confirm().stop_reason:
                raise Stopped(reason)
        journal.show_life()
