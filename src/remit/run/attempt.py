"""One attempt at a ticket. However it ends, the work is kept and the ending is recorded."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from remit.agents.caller import Caller
from remit.agents.outside.program import program_named
from remit.agents.tasks import alongside
from remit.app import App
from remit.domain import events
from remit.domain.errors import Pause, RemitError
from remit.domain.order import Order
from remit.domain.ticket import Ticket
from remit.domain.wording import listed, printable
from remit.gate.landing import Landing
from remit.git import OutOfReach
from remit.models import Models
from remit.run.claims import Taken, claim
from remit.run.endings import HandedBack, ending_for
from remit.run.folder import clear_scratch, remove_worktree, tidy
from remit.run.jobs.change import ChangeJob
from remit.run.jobs.plan import PlanJob
from remit.run.work import Work
from remit.sandbox import choose
from remit.store import Journal, Narrowed, Stopped, StoreUnavailable, Superseded
from remit.store.journal import Listener
from remit.workspace.target import carry_for, find_target, read_project

_WATCH_SECONDS = 0.25


def models_for(app: App, model: str | None) -> Models:
    models = Models(app.settings, model)
    models.require("manager", "executor", "summary", "subagent", "planner")
    return models


def models_of(app: App, order: Order) -> Models:
    """Raises what would keep the order from starting. An outside agent needs a model only to be reviewed."""
    if not order.agent:
        return models_for(app, order.model)
    program_named(order.agent, app.settings)
    if order.review or order.panel:
        return models_for(app, order.model)
    models = Models(app.settings, order.model)
    if models.has("manager"):
        models.require("manager")
    return models


async def run_ticket(
    app: App, id: str, listener: Listener | None = None, *, dispatched: Ticket | None = None
) -> Ticket:
    """Take a ticket as far as it can go. Cancelling stops it cleanly.

    An engine passes the ticket as it was `dispatched`. It has decided by then that no live worker has it,
    and cancelling hands the ticket back to the board.
    """
    ticket = dispatched or app.store.ticket(id)
    if not dispatched:
        if ticket.status == "done" or ticket.question:
            return ticket
        _require_startable(app, ticket)
    with claim(app, ticket, listener) as journal:
        run = Run(app, journal, previous=ticket)
        return await run.attempt(run.deliver, if_cancelled=HandedBack() if dispatched else Stopped("interrupted"))


async def end_unclaimed(app: App, ticket: Ticket, ending: Exception) -> Ticket:
    """End a ticket that no process has, and put what its worktree holds on a branch."""

    async def end(work: Work, landing: Landing) -> None:
        raise ending

    with claim(app, ticket) as journal:
        return await Run(app, journal, ticket, ending).attempt(end, if_cancelled=ending)


def _require_startable(app: App, ticket: Ticket) -> None:
    id = ticket.id
    if ticket.status == "draft":
        raise RemitError(f"{id} is a draft.\nRead it, then start it with `remit approve {id}`.")
    if ticket.status == "running" and not app.is_abandoned(ticket):
        raise Taken(id)
    if ticket.assignee:
        raise RemitError(f"{id} is {ticket.assignee}'s.\nTo hand it over: remit edit {id} --assignee agent")
    if blockers := [*(it.id for it in app.store.tickets(ticket.after) if not it.card.finished), *ticket.held_by]:
        raise RemitError(f"{id} comes after {listed(blockers)}, whose work is not there yet.\nSee `remit list`.")
    choose(ticket.order.sandbox)
    models_of(app, ticket.order)


class Run:
    def __init__(self, app: App, journal: Journal, previous: Ticket, ending: Exception | None = None) -> None:
        self._ending = ending
        self._app = app
        self._journal = journal
        self._folder = app.folder(previous.id)
        self._previous = previous
        self._parts: tuple[Work, Landing] | None = None
        self._started = time.monotonic()

    async def attempt(self, job: Callable[[Work, Landing], Awaitable[None]], if_cancelled: Exception) -> Ticket:
        try:
            await alongside(self._carry_on(job), self._watch())
        except (Superseded, StoreUnavailable):
            raise  # Nothing can be recorded. The worktree stays for whoever comes next.
        except asyncio.CancelledError:
            await self._end(if_cancelled)
            raise
        except OutOfReach as error:
            await self._end(self._ending_due() or error)
        except Exception as error:
            await self._end(error)
        else:
            await self._end(None)
        return self._journal.ticket

    async def deliver(self, work: Work, landing: Landing) -> None:
        app, ticket = self._app, self._journal.ticket
        if ending := self._ending_due():
            raise ending
        try:
            choose(ticket.order.sandbox)
            models = models_of(app, ticket.order)
        except RemitError as error:
            raise Pause(str(error)) from None  # This worker's set-up is at fault, not the ticket.
        async with models:
            caller = Caller(self._journal, models, app.settings.limits)
            job = PlanJob(caller, app, work) if ticket.order.mode == "plan" else ChangeJob(caller, app, work, landing)
            await job.play()

    def _ending_due(self) -> Exception | None:
        """How this attempt was bound to end before it began."""
        reason = self._journal.ticket.stop_reason
        return self._ending or (Stopped(reason) if reason else None)

    async def _carry_on(self, job: Callable[[Work, Landing], Awaitable[None]]) -> None:
        journal, order = self._journal, self._journal.ticket.order
        repo = await self._app.repository(order.repo)
        if any(ended.cannot_start for ended in journal.all(events.Ended)):  # remit.toml may have been mended since.
            project = await read_project(repo, *await find_target(repo, order.target))
            order = order.model_copy(update={"prepare": project.prepare, "carry": carry_for(repo, project)})
        workspace = self._app.workspace(repo, order, self._folder, journal.ticket.mandate.checks, remember=True)
        workspace.on_install = lambda command: journal.record(events.Installing(command=printable(command)))
        work = Work(self._journal, workspace)
        self._parts = work, Landing(self._journal, workspace, work)
        if await self._parts[1].recover():
            return
        clear_scratch(self._folder)
        await work.inherit(self._previous)
        await job(*self._parts)

    async def _end(self, error: Exception | None) -> None:
        is_safe = self._parts is not None
        try:
            error = await self._secure(error, *self._parts) if error and self._parts else error
        except (Superseded, StoreUnavailable):
            raise
        except (RemitError, OSError) as trouble:
            is_safe = False
            # A remote that is away must not turn a stop, or a question, into a wait that a daemon retries.
            if isinstance(trouble, Pause) and not isinstance(trouble, OutOfReach):
                error = trouble
            else:
                self._journal.record(events.Noted(text=f"the work stays in {self._folder}: {printable(str(trouble))}"))
        seconds = time.monotonic() - self._started
        self._journal.record(*ending_for(error, self._journal, self._app.settings.limits, seconds))
        if self._journal.ticket.status == "done" and self._journal.ticket.unread_request:
            # It was asked for more while the gate was already at work.
            late = self._journal.all(events.Heard)[-1]
            self._journal.record(events.FollowedUp(by=late.by, text=late.text))
            remove_worktree(self._folder)
        elif is_safe:
            tidy(self._folder, self._journal.ticket)

    async def _secure(self, error: Exception, work: Work, landing: Landing) -> Exception | None:
        """Keep the work. Returns the error, or None if it came while the ref was moving, and so too late."""
        if not isinstance(error, Pause) and await landing.recover():
            return None
        if work.worktree.base and not self._journal.ticket.mandate.read_only:
            await work.worktree.reopen()
            await work.keep()
        return error

    async def _watch(self) -> None:
        """Show that this attempt lives, and end it if it should."""
        heard, lease = time.monotonic(), self._app.settings.limits.lease_seconds
        while True:
            await asyncio.sleep(min(_WATCH_SECONDS, lease / 4))
            now = self._journal.confirm()
            if now.stop_reason:
                raise Stopped(now.stop_reason)
            if now.mandate.policy_version != self._previous.mandate.policy_version:
                raise Narrowed
            if time.monotonic() - heard >= min(1, lease / 4):
                heard = time.monotonic()
                self._journal.show_life()
                self._app.require_disk()
