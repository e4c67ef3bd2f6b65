"""What an attempt needs of a job, and the part that all jobs with a worktree share."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Protocol

from remit.agents.caller import Caller
from remit.agents.tools.shared_tools import SharedTools
from remit.app import App
from remit.domain import events
from remit.domain.errors import Pause, RemitError
from remit.domain.ticket import Ticket
from remit.domain.wording import listed, printable
from remit.git import RepositoryUnreachable
from remit.run.cleanup import clear_scratch, remove_unneeded
from remit.run.landing import Landing
from remit.run.models import models_for_order
from remit.run.sharing import Sharing
from remit.run.work import Work
from remit.sandbox import choose
from remit.store import Journal, StoreUnavailable, Superseded
from remit.workspace.mcp.bridge import Bridge
from remit.workspace.target import Target


class Job(Protocol):
    def has_work(self) -> bool:
        """Asked before the claim, when a person starts the ticket. Raises RemitError if it cannot start."""

    async def open(self, journal: Journal) -> bool:
        """Take up what earlier attempts left. Returns False if they had finished the work."""

    async def run(self) -> None: ...

    async def save(self, error: Exception) -> Exception | None:
        """Keep the work after an error, even one from `open`. Returns the error to end with, or None for done."""

    def clean_up(self) -> None:
        """Called once the ending is recorded."""


class WorktreeJob(ABC):
    """A job in a worktree of the ticket's repository. However it ends, the work is kept on a branch."""

    journal: Journal
    work: Work
    landing: Landing
    caller: Caller

    def __init__(self, app: App, ticket: Ticket) -> None:
        self.app = app
        self.unclaimed = ticket
        self._folder = app.folder(ticket.id)
        self._is_saved = False
        """Whether the worktree may be deleted without losing work."""

    @abstractmethod
    async def perform(self) -> None:
        """Do the work, and record its delivery."""

    def has_work(self) -> bool:
        ticket, id = self.unclaimed, self.unclaimed.id
        if ticket.latest.status == "done" or ticket.question:
            return False
        if ticket.status == "draft":
            raise RemitError(f"{id} is a draft.\nRead it, then start it with `remit approve {id}`.")
        if ticket.assignee:
            raise RemitError(f"{id} is {ticket.assignee}'s.\nTo hand it over: remit edit {id} --assignee agent")
        unfinished = [blocker.id for blocker in self.app.store.tickets(ticket.after) if not blocker.card.finished]
        if blockers := [*unfinished, *ticket.held_by]:
            raise RemitError(f"{id} comes after {listed(blockers)}, whose work is not there yet.\nSee `remit list`.")
        choose(ticket.order.sandbox)
        models_for_order(self.app, ticket.order)
        return True

    async def open(self, journal: Journal) -> bool:
        self.journal, order = journal, journal.ticket.order
        checkout, sharing = await self.app.repository(order.repo), Sharing.of(journal.ticket)
        await sharing.update_target(self.app, checkout)
        repo = await sharing.applied_to(self.app, checkout)
        if any(ended.cannot_start for ended in journal.all(events.Ended)):  # remit.toml may have been mended since.
            target = await Target.find(repo, order.target)
            order = order.model_copy(update={"prepare": target.settings.prepare, "carry": target.carry})
        workspace = self.app.workspace(repo, order, self._folder, journal.ticket.mandate.checks, remember=True)
        workspace.on_install = lambda command: journal.record(events.Installing(command=printable(command)))
        self.work = Work(journal, workspace)
        self.landing = Landing(journal, workspace, self.work.branch)
        self._is_saved = True
        if await self.landing.recover():
            return False
        clear_scratch(self._folder)
        await self.work.take_over(self.unclaimed)
        return True

    async def run(self) -> None:
        order = self.journal.ticket.order
        try:
            choose(order.sandbox)
            models = models_for_order(self.app, order)
        except RemitError as error:
            raise Pause(str(error)) from None  # This worker's set-up is at fault, not the ticket.
        self.caller = Caller(self.journal, models, self.app.settings.limits)
        async with models:
            await self.perform()

    async def open_tools(self, outputs: Path | None = None) -> SharedTools:
        """Make the worktree, and the tools that agents use in it."""
        work, settings, allowed = self.work, self.app.settings, self.journal.ticket.mandate.servers
        await work.open()
        await work.merge_target_if_asked()
        for sentence in work.worktree.missing:
            self.journal.record(events.Noted(text=sentence))
        target = await work.workspace.repo.trees.list(work.base)
        servers = {name: server for name, server in settings.mcp.items() if name in allowed}
        bridge = Bridge(servers, work.workspace.folder / "mcp")
        lsp = {str(language): server for language, server in settings.lsp.items()}
        return SharedTools(
            self.caller, work.workspace, work.worktree, target, bridge, lsp, share=work.share, outputs_folder=outputs
        )

    async def save(self, error: Exception) -> Exception | None:
        if not hasattr(self, "work"):
            return error
        try:
            # An error that came while the ref was moving came too late.
            if not isinstance(error, Pause) and await self.landing.recover():
                return None
            if self.work.worktree.base and not self.journal.ticket.mandate.read_only:
                await self.work.worktree.reopen()
                await self.work.keep()
        except (Superseded, StoreUnavailable):
            raise
        except (RemitError, OSError) as failure:
            self._is_saved = False
            # An unreachable remote must not turn a stop, or a question, into a wait that a daemon retries.
            if isinstance(failure, Pause) and not isinstance(failure, RepositoryUnreachable):
                return failure
            self.journal.record(events.Noted(text=f"the work stays in {self._folder}: {printable(str(failure))}"))
        return error

    def clean_up(self) -> None:
        if self._is_saved:
            remove_unneeded(self._folder, self.journal.ticket.latest)
