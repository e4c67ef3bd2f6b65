"""The daemon's loop: read the board, start the tickets that are ready, wait."""

import asyncio
import math
import re
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from remit.app import App
from remit.daemon.engine import Engine
from remit.daemon.services import Services
from remit.domain.errors import Failed, RemitError
from remit.domain.ticket import Card
from remit.domain.wording import counted
from remit.store.board_cache import BoardCache
from remit.tickets import cleanup

_TICK_SECONDS, _IDLE_TICK_SECONDS = 0.25, 0.6
_IDLE_AFTER_SECONDS = 5
_MERGES_SECONDS = 10
_GC_SECONDS = 3600
_MAX_PAUSE_SECONDS = 30
_STUCK_SECONDS = 300


class Daemon:
    def __init__(self, app: App, engine: Engine, slots: int, say: Callable[[str], None]) -> None:
        self.services = Services(app, say)
        self._engine = engine
        self._slots = slots
        self._log = say
        self._cache = BoardCache(app.store)
        self._runs: dict[str, asyncio.Task[None]] = {}
        self._running: list[Card] = []
        self._unmerged: list[str] = []
        self._next_retry: datetime | None = None
        self._woken = asyncio.Event()
        self._draining = False
        self._working_until = 0.0
        self._busy_at = time.time()
        self._due = {"merges": 0.0, "finished": 0.0, "collect": time.monotonic() + _GC_SECONDS}

    @property
    def _app(self) -> App:
        return self.services.app

    @property
    def is_working(self) -> bool:
        """False until its first round, and while it is paused, stuck or shutting down."""
        return not self._draining and time.monotonic() < self._working_until

    def drain(self) -> None:
        """Starts no more tickets, and exits when the running ones end or `limits.drain_seconds` have passed."""
        self._draining = True
        self._woken.set()

    async def work(self, *, until_idle: bool) -> None:
        """Runs the loop. Cancelling it returns every running ticket to the board, with its work kept."""
        async with self._engine, self.services:
            try:
                await self._loop(until_idle)
                if busy := self._engine.drain():
                    self._log(f"draining: waiting for {counted(len(busy), 'ticket')}")
                    await asyncio.wait(busy, timeout=self._app.settings.limits.drain_seconds)
            finally:
                for run in self._runs.values():
                    run.cancel()
                await asyncio.gather(*self._runs.values(), return_exceptions=True)
        # Under cron, the exit status may be all that anyone sees.
        if until_idle and self.services.refusals:
            raise Failed("\n".join(f"{job}: {message}" for job, message in self.services.refusals.items()))

    async def _loop(self, until_idle: bool) -> None:
        last_error, pause = "", _TICK_SECONDS
        while not self._draining:
            self._woken.clear()
            try:
                if last_error:
                    await self._engine.require_ready()
                await self.tick()
            except (RemitError, OSError) as error:
                # A full disk or a lost database. Runs that it broke still show as running, and are taken up again.
                if _gist(str(error)) != _gist(last_error):
                    self._log(f"paused: {error}")
                last_error, self._working_until = str(error), 0
                pause = min(pause * 2, _MAX_PAUSE_SECONDS)
            else:
                if last_error:
                    self._log("going on")
                is_idle = not self._runs and time.time() - self._busy_at > _IDLE_AFTER_SECONDS
                self._working_until = time.monotonic() + _STUCK_SECONDS
                last_error, pause = "", _IDLE_TICK_SECONDS if is_idle else _TICK_SECONDS
                if until_idle and not self._runs and not self._running and self._is_settled():
                    return
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), pause)

    async def tick(self) -> None:
        ended = self._reap()
        if ended:
            self._busy_at = time.time()
        await self.services.tick()
        changed = self._refresh()
        if self._unmerged and (changed or self._is_due("merges", _MERGES_SECONDS)):
            await cleanup.notice_merges(self._app, self._unmerged)
            changed |= self._refresh()
        if self._is_due("finished", math.inf):  # Once. From then on, `collect` removes them too.
            await cleanup.remove_finished(self._app)
        if self._is_due("collect", _GC_SECONDS):
            await cleanup.collect(self._app, end_abandoned=False)

        now, store = datetime.now(UTC), self._app.store
        free = self._slots - len(self._runs)
        elsewhere = (card.id for card in self._running if card.id not in self._runs)
        dead = {id for id in elsewhere if self._app.is_abandoned(store.ticket(id))}
        if free and (ended or changed or dead or (self._next_retry and self._next_retry <= now)):
            self._next_retry = now  # Until this round has gone through, the next tick tries it again.
            ready = self._cache.board.ready(now, free, starting=self._runs, dead=dead)
            if ready:
                self._app.require_disk()
            for id in ready:
                self._start(id)
            retries = (card.retry_at for card in self._cache.board.cards.values())
            self._next_retry = min((at for at in retries if at and at > now), default=None)

    def _is_settled(self) -> bool:
        """Whether nothing has arrived since the last run ended, and the outbox is empty."""
        if not self.services.is_settled(since=self._busy_at):
            return False
        if changed := self._refresh():
            self._next_retry = datetime.now(UTC)
        return not changed

    def _refresh(self) -> bool:
        if not self._cache.refresh():
            return False
        cards = self._cache.board.cards.values()
        self._running = [card for card in cards if card.status == "running" and card.daemon_may_run]
        self._unmerged = [card.id for card in cards if card.on_branch]
        return True

    def _start(self, id: str) -> None:
        ticket = self._app.store.ticket(id)
        if ticket.card == self._cache.board.cards[id]:
            self._runs[id] = asyncio.ensure_future(self._engine.run(ticket))
            self._runs[id].add_done_callback(self._wake)

    def _wake(self, run: asyncio.Task[None]) -> None:
        # After an error the loop keeps its own pace, or a run that fails at once would spin it.
        if not run.cancelled() and not run.exception():
            self._woken.set()

    def _reap(self) -> bool:
        ended = [self._runs.pop(id) for id, run in list(self._runs.items()) if run.done()]
        if errors := [error for run in ended if not run.cancelled() and (error := run.exception())]:
            self._next_retry = datetime.now(UTC)
            raise errors[0]
        return bool(ended)

    def _is_due(self, job: str, every: float) -> bool:
        if due := self._due[job] <= time.monotonic():
            self._due[job] = time.monotonic() + every
        return due


def _gist(error: str) -> str:
    """Without the library's own words, which change from try to try in one outage."""
    return re.split(r"[(\n]|: ", error)[0]
