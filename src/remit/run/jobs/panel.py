"""A panel as a ticket of its own, which gives it a history, a cost limit, `stop` and `resume`."""

from dataclasses import replace

from remit.app import App
from remit.domain import events
from remit.domain.errors import Pause, RemitError
from remit.domain.ticket import Ticket
from remit.panels.models import PanelModels
from remit.panels.moderator import Moderator, Person
from remit.panels.report import conclusion
from remit.panels.state import PanelState
from remit.panels.stored import read_panel_state
from remit.panels.tools import empty_repository
from remit.panels.transcript import transcript_path, write_transcript
from remit.sandbox import remove_tree
from remit.store import Journal
from remit.workspace.workspace import Workspace


class PanelJob:
    _journal: Journal

    def __init__(self, app: App, ticket: Ticket, state: PanelState | None = None, person: Person | None = None) -> None:
        """A given `state` is kept up to date, for a live view. `person` is asked at each pause."""
        self._app = app
        self._unclaimed = ticket
        self._state = state or read_panel_state(app.store, ticket.id)
        self._person = person
        self._folder = app.folder(ticket.id)
        self._transcript = transcript_path(app.home, ticket.id)

    def has_work(self) -> bool:
        return not (self._unclaimed.status == "done" and self._state.is_complete)

    async def open(self, journal: Journal) -> bool:
        self._journal = journal
        self._state.on_change = lambda: write_transcript(self._transcript, self._state)
        self._state.on_change()
        return True

    async def run(self) -> None:
        journal, state = self._journal, self._state
        workspace = await self._workspace() if state.config.has_tools else None
        async with PanelModels(self._app.settings, journal.ticket.order.model) as models:
            result = await Moderator(journal, state, models, workspace, self._person).run()
        journal.record(events.Delivered(report=conclusion(state, result)))

    async def save(self, error: Exception) -> Exception:
        """What members had said when an earlier attempt was killed becomes their statements."""
        for (round, member), text in list(self._state.speaking.items()):
            stated = events.Stated(member=member, round=round, text=text, ending="interrupted", reason=str(error))
            self._state.record(self._journal, stated)
        # No daemon resumes a panel, so it has nothing to wait for.
        return RemitError(str(error)) if isinstance(error, Pause | OSError) else error

    def clean_up(self) -> None:
        remove_tree(self._folder)
        write_transcript(self._transcript, self._state, self._journal.ticket)

    async def _workspace(self) -> Workspace:
        order, subject = self._journal.ticket.order, self._state.config.subject
        remove_tree(self._folder)  # what a killed attempt left
        if subject and subject.tree:
            return self._app.workspace(await self._app.repository(order.repo), order, self._folder)
        repo = await empty_repository(self._folder / "empty")
        return replace(self._app.workspace(repo, order, self._folder), prepare=(), carry=())
