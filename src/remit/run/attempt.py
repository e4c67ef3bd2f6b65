"""One attempt at a ticket: claim it, run its job beside a heartbeat, and record the ending."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

from remit.agents.concurrency import run_with_background
from remit.app import App
from remit.domain import events
from remit.domain.errors import RemitError
from remit.domain.ticket import Ticket
from remit.git import RepositoryUnreachable
from remit.run.cleanup import remove_worktree
from remit.run.endings import HandedBack, ending_for
from remit.run.jobs import Job, job_for
from remit.store import Journal, PolicyChanged, Stopped, StoreUnavailable, Superseded
from remit.store.journal import Listener

_WATCH_SECONDS = 0.25


class AlreadyRunning(RemitError):
    def __init__(self, id: str) -> None:
        super().__init__(f"{id} is running in another process.\nWatch it with `remit log {id} --follow`.")


async def run_ticket(
    app: App, id: str, listener: Listener | None = None, *, dispatched: Ticket | None = None, job: Job | None = None
) -> Ticket:
    """Take a ticket as far as it can go. Cancelling stops it cleanly.

    An engine passes the ticket as it was `dispatched`. It has decided by then that no live worker has it,
    and cancelling hands the ticket back to the board.
    """
    ticket = dispatched or app.store.ticket(id)
    job = job or job_for(app, ticket)
    if not dispatched:
        if ticket.status == "running" and not app.is_abandoned(ticket):
            raise AlreadyRunning(ticket.id)
        if not job.has_work():
            return ticket
        if ticket.latest.status == "done":  # a panel that still lacks its judgement
            ticket, _ = app.store.append(ticket.id, events.Approved(by=app.user))
    with _claim(app, ticket, listener) as journal:
        return await Attempt(app, journal, job).run(if_cancelled=HandedBack() if dispatched else Stopped("interrupted"))


async def end_unclaimed(app: App, ticket: Ticket, ending: Exception) -> Ticket:
    """End a ticket that no process is running, and save what its last attempt left."""
    with _claim(app, ticket) as journal:
        return await Attempt(app, journal, job_for(app, ticket), ending).run(if_cancelled=ending)


@contextmanager
def _claim(app: App, ticket: Ticket, listener: Listener | None = None) -> Iterator[Journal]:
    """Make the next attempt, if the ticket is still as given. If two try at once, one gets AlreadyRunning."""
    with app.store.liveness.hold(ticket.id, ticket.attempt + 1) as held:
        if not held:
            raise AlreadyRunning(ticket.id)
        try:
            journal = Journal(app.store, ticket, listener)
        except Superseded:
            raise AlreadyRunning(ticket.id) from None
        yield journal


class Attempt:
    def __init__(self, app: App, journal: Journal, job: Job, ending: Exception | None = None) -> None:
        """With `ending`, the job is opened and saved, and not run."""
        self._app = app
        self._journal = journal
        self._job = job
        self._ending = ending
        self._policy_version = journal.ticket.mandate.policy_version
        self._started = time.monotonic()

    async def run(self, if_cancelled: Exception) -> Ticket:
        try:
            await run_with_background(self._run_job(), self._watch())
        except (Superseded, StoreUnavailable):
            raise  # Nothing can be recorded. The worktree stays for the next attempt.
        except asyncio.CancelledError as cancelled:
            is_explained = cancelled.args and isinstance(if_cancelled, HandedBack)
            await self._end(HandedBack(str(cancelled)) if is_explained else if_cancelled)
            raise
        except RepositoryUnreachable as error:
            await self._end(self._requested_ending() or error)
        except Exception as error:
            await self._end(error)
        else:
            await self._end(None)
        return self._journal.ticket

    async def _run_job(self) -> None:
        if not await self._job.open(self._journal):
            return
        if ending := self._requested_ending():
            raise ending
        await self._job.run()

    def _requested_ending(self) -> Exception | None:
        reason = self._journal.ticket.stop_reason
        return self._ending or (Stopped(reason) if reason else None)

    async def _end(self, error: Exception | None) -> None:
        journal = self._journal
        error = await self._job.save(error) if error else None
        journal.record(*ending_for(error, journal, self._app.settings.limits, time.monotonic() - self._started))
        if journal.ticket.latest.status == "done" and journal.ticket.unread_request:
            # A follow-up came in while the gate was already at work.
            late = journal.all(events.Heard)[-1]
            journal.record(events.FollowedUp(by=late.by, text=late.text))
            remove_worktree(self._app.folder(journal.ticket.id))
        else:
            self._job.clean_up()

    async def _watch(self) -> None:
        """Send heartbeats, and end the attempt on a stop, a change of policy or a full disk."""
        last_heartbeat, lease = time.monotonic(), self._app.settings.limits.lease_seconds
        while True:
            await asyncio.sleep(min(_WATCH_SECONDS, lease / 4))
            ticket = self._journal.confirm()
            if ticket.stop_reason:
                raise Stopped(ticket.stop_reason)
            if ticket.mandate.policy_version != self._policy_version:
                raise PolicyChanged
            if time.monotonic() - last_heartbeat >= min(1, lease / 4):
                last_heartbeat = time.monotonic()
                self._journal.heartbeat()
                self._app.require_disk()
