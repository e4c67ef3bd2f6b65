"""An engine decides where a run executes, and nothing else."""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from typing import Protocol, Self

from remit.app import App
from remit.daemon.temporal.connection import require_library
from remit.domain.ticket import Ticket
from remit.run.attempt import AlreadyRunning, run_ticket
from remit.store import Superseded
from remit.store.journal import Listener


class Engine(Protocol):
    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        """Returns the tickets that still run on this machine to the board, with their work kept."""

    async def require_ready(self) -> None:
        """Raises RemitError while no run could start."""

    def drain(self) -> Collection[asyncio.Task[None]]:
        """Stops accepting runs. Returns those still running on this machine."""

    async def run(self, ticket: Ticket) -> None:
        """Return when this attempt has ended, or when someone else turns out to have the ticket."""


class EmbeddedEngine(Engine):
    """Runs tickets as asyncio tasks in this process, each attempt under the settings as they are then."""

    def __init__(self, app: App, listener: Listener) -> None:
        self._app = app
        self._listener = listener
        self._tasks: set[asyncio.Task[None]] = set()

    async def __aexit__(self, *exception: object) -> None:
        """Nothing to do: cancelling `run` has already returned the tickets to the board."""

    async def require_ready(self) -> None:
        """Nothing to do: it needs no server."""

    def drain(self) -> Collection[asyncio.Task[None]]:
        return set(self._tasks)

    async def run(self, ticket: Ticket) -> None:
        if task := asyncio.current_task():
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        with suppress(AlreadyRunning, Superseded):
            await run_ticket(self._app.reloaded(), ticket.id, self._listener, dispatched=ticket)


def engine_for(app: App, slots: int, listener: Listener) -> Engine:
    local = EmbeddedEngine(app, listener)
    if not app.settings.temporal:
        return local
    require_library()
    from remit.daemon.temporal.engine import TemporalEngine

    return TemporalEngine(app, app.settings.temporal, slots, local)
