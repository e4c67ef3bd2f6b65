"""The Temporal engine. Each daemon both starts workflows and works on those that any daemon started."""

import asyncio
import logging
from collections.abc import Callable, Collection, Coroutine
from datetime import timedelta
from typing import Any, Self

from temporalio.client import WorkflowFailureError
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from remit.app import App
from remit.daemon.engine import Engine
from remit.daemon.temporal.activity import RunActivity
from remit.daemon.temporal.connection import RPC_TIMEOUT, connect, unreachable
from remit.daemon.temporal.workflow import Dispatch, TicketWorkflow
from remit.domain.ticket import Ticket
from remit.settings.user import Temporal

_POLL_SECONDS = 0.1
_SHUTDOWN_SECONDS = 5


class TemporalEngine(Engine):
    def __init__(self, app: App, settings: Temporal, slots: int, local: Engine) -> None:
        self._app = app
        self._settings = settings
        self._slots = slots
        self._activity = RunActivity(app, local)
        self._lease = app.settings.limits.lease_seconds
        self._shutdown: asyncio.Task[None] | None = None

    async def __aenter__(self) -> Self:
        # The library would print a traceback for each failure that `raise_last_error` already reports.
        logging.getLogger("temporalio").addHandler(logging.NullHandler())
        # Another board on the same server counts its tickets from 1 too, and its workers cannot run ours.
        self._queue = f"{self._settings.task_queue}-{self._app.store.board_id()}"
        self._client = await connect(self._settings)
        self._start_worker()
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.drain()
        await self._activity.cancel_all()
        if self._shutdown:
            await asyncio.wait([self._shutdown, self._polling], timeout=_SHUTDOWN_SECONDS)

    async def require_ready(self) -> None:
        try:
            await self._client.service_client.check_health(timeout=RPC_TIMEOUT)
        except RPCError as error:
            raise unreachable(self._settings, error) from None

    def drain(self) -> Collection[asyncio.Task[None]]:
        self._activity.accepting = False
        if not self._shutdown:
            self._shutdown = asyncio.ensure_future(self._worker.shutdown())
        return set(self._activity.tasks)

    async def run(self, ticket: Ticket) -> None:
        id = f"{self._queue}-{ticket.id}"
        try:
            handle = await self._client.start_workflow(
                TicketWorkflow.run,
                Dispatch(ticket.id, ticket.attempt, self._lease),
                id=id,
                task_queue=self._queue,
                task_timeout=timedelta(seconds=min(max(self._lease, 1), 10)),
                rpc_timeout=RPC_TIMEOUT,
            )
        except WorkflowAlreadyStartedError:
            # It counts against another dispatcher's slots, so this one is free once the ticket shows as taken.
            ended = self._client.get_workflow_handle(id).result()
            await self._wait(ended, unless=lambda: self._app.store.ticket(ticket.id).attempt != ticket.attempt)
        except RPCError as error:
            raise unreachable(self._settings, error) from None
        else:
            await self._wait(handle.result())

    async def _wait(self, workflow: Coroutine[Any, Any, object], unless: Callable[[], bool] = lambda: False) -> None:
        ended = asyncio.ensure_future(workflow)
        try:
            while not ended.done():
                self._require_worker()
                if unless():
                    return
                await asyncio.wait([ended], timeout=_POLL_SECONDS)
            ended.result()
        except WorkflowFailureError:
            return  # Someone ended it in Temporal. The board says what comes next.
        except RPCError as error:
            raise unreachable(self._settings, error) from None
        finally:
            ended.cancel()

    def _require_worker(self) -> None:
        self._activity.raise_last_error()
        if self._activity.accepting and self._polling.done():
            error = self._polling.exception()
            self._start_worker()
            raise unreachable(self._settings, error or RuntimeError("its worker ended"))

    def _start_worker(self) -> None:
        self._worker = Worker(
            self._client,
            task_queue=self._queue,
            identity=self._app.store.liveness.worker,
            workflows=[TicketWorkflow],
            activities=[self._activity.run],
            max_concurrent_activities=self._slots,
            workflow_runner=UnsandboxedWorkflowRunner(),
            # A cached workflow would wait for its dead worker before it moved to another.
            max_cached_workflows=0,
            max_heartbeat_throttle_interval=timedelta(seconds=self._lease / 4),
            graceful_shutdown_timeout=timedelta(days=1),  # The daemon enforces the drain's time limit.
        )
        self._polling = asyncio.ensure_future(self._worker.run())
