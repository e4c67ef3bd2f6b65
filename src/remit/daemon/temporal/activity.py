"""The Temporal activity, which runs one attempt of a ticket on this worker."""

import asyncio
from datetime import UTC, datetime

from temporalio import activity
from temporalio.exceptions import ApplicationError

from remit.app import App
from remit.daemon.engine import Engine
from remit.daemon.temporal.workflow import ACTIVITY, Dispatch
from remit.domain.ticket import Ticket


class RunActivity:
    def __init__(self, app: App, local: Engine) -> None:
        self.accepting = True
        self.tasks: set[asyncio.Task[None]] = set()
        self._app = app
        self._local = local
        self._last_error: Exception | None = None

    @activity.defn(name=ACTIVITY)
    async def run(self, dispatch: Dispatch) -> None:
        if not self.accepting:
            raise ApplicationError("this worker is shutting down")
        task = asyncio.ensure_future(self._attempt(dispatch))
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)
        try:
            await asyncio.shield(task)
        except asyncio.CancelledError:
            if not task.cancelling():
                task.cancel(
                    "Temporal lost its workflow, or no longer heard from its worker" if self.accepting else None
                )
            await asyncio.wait([task])
            raise
        except Exception as error:
            # The message may quote the ticket, so it is not sent to the server.
            self._last_error = error
            raise ApplicationError(type(error).__name__) from None

    def raise_last_error(self) -> None:
        """Raises the error that last broke a run here, such as a lost database, for the daemon to report."""
        error, self._last_error = self._last_error, None
        if error:
            raise error

    async def cancel_all(self) -> None:
        self.accepting = False
        for task in self.tasks:
            if not task.cancelling():
                task.cancel()
        await asyncio.gather(*self.tasks, return_exceptions=True)

    async def _attempt(self, dispatch: Dispatch) -> None:
        ticket = self._app.store.ticket(dispatch.ticket)
        if not (self._is_orphan(ticket) if ticket.status == "running" else self._is_due(ticket, dispatch)):
            return
        self._app.reloaded().require_disk()
        # Heartbeats continue while a cancelled run saves its work.
        heartbeats = asyncio.ensure_future(_send_heartbeats(ticket.attempt + 1, dispatch.lease_seconds / 8))
        try:
            await self._local.run(ticket)
        finally:
            heartbeats.cancel()

    def _is_orphan(self, ticket: Ticket) -> bool:
        """Whether its attempt is the one that Temporal has given up on, or one of a dead `remit run`."""
        return ticket.attempt in activity.info().heartbeat_details or self._app.is_abandoned(ticket)

    def _is_due(self, ticket: Ticket, dispatch: Dispatch) -> bool:
        """The board may have changed while the activity was queued, or before it was tried again."""
        waited = ticket.status == "waiting" and ticket.retry_at is not None and ticket.retry_at <= datetime.now(UTC)
        return (
            ticket.attempt == dispatch.attempt
            and (ticket.status == "todo" or waited)
            and ticket.card.daemon_may_run
            and all(blocker.card.finished for blocker in self._app.store.tickets(ticket.after))
        )


async def _send_heartbeats(attempt: int, seconds: float) -> None:
    while True:
        activity.heartbeat(attempt)
        await asyncio.sleep(seconds)
