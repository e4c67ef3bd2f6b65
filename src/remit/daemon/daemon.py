"""The loop: look at the board, start what is ready, wait."""

import asyncio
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
from remit.tickets import upkeep

_TICK_SECONDS, _IDLE_TICK_SECONDS = 0.25, 0.6
_IDLE_AFTER_SECONDS = 5
_MERGES_SECONDS = 10
_COLLECT_SECONDS = 3600
_LONGEST_PAUSE = 30


class Daemon:
    def __init__(self, app: App, engine: Engine, slots: int, say: Callable[[str], None]) -> None:
        self.services = Services(app, say)
        self._app = app
        self._engine = engine
        self._slots = slots
        self._say = say
        self._view = BoardCache(app.store)
        self._runs: dict[str, asyncio.Task[None]] = {}
        self._running: list[Card] = []
        self._unmerged: list[str] = []
        self._next_retry: datetime | None = None
        self._woken = asyncio.Event()
        self._draining = False
        self._busy_at = time.time()
        self._due = {"merges": 0.0, "collect": time.monotonic() + _COLLECT_SECONDS}

    def drain(self) -> None:
        """Start nothing more, and end once what runs has ended or `limits.drain_seconds` have passed."""
        self._draining = True
        self._woken.set()

    async def work(self, *, until_idle: bool) -> None:
        """Cancelling hands every running ticket back to the board, with its work kept."""
        async with self._engine, self.services:
            try:
                await self._loop(until_idle)
                if busy := self._engine.drain():
                    self._say(f"draining: waiting for {counted(len(busy), 'ticket')}")
                    await asyncio.wait(busy, timeout=self._app.settings.limits.drain_seconds)
            finally:
                for run in self._runs.values():
                    run.cancel()
                await asyncio.gather(*self._runs.values(), return_exceptions=True)
        # Under cron, the exit status may be all that anyone sees.
        if until_idle and self.services.refusals:
            raise Failed("\n".join(f"{job}: {words}" for job, words in self.services.refusals.items()))

    async def _loop(self, until_idle: bool) -> None:
        trouble, pause = "", _TICK_SECONDS
        while not self._draining:
            self._woken.clear()
            try:
                await self.tick()
            except (RemitError, OSError) as error:
                # A full disk or a lost database. Runs that it broke still show as running, and are taken up again.
                if str(error) != trouble:
                    self._say(f"paused: {(trouble := str(error))}")
                pause = min(pause * 2, _LONGEST_PAUSE)
            else:
                if trouble:
                    self._say("going on")
                is_idle = not self._runs and time.time() - self._busy_at > _IDLE_AFTER_SECONDS
                trouble, pause = "", _IDLE_TICK_SECONDS if is_idle else _TICK_SECONDS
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
        if self._unmerged and (changed or self._is_time("merges", _MERGES_SECONDS)):
            await upkeep.notice_merges(self._app, self._unmerged)
            changed |= self._refresh()
        if self._is_time("collect", _COLLECT_SECONDS):
            await upkeep.collect(self._app, end_abandoned=False)

        now, store = datetime.now(UTC), self._app.store
        free = self._slots - len(self._runs)
        dead = {
            card.id
            for card in self._running
            if card.id not in self._runs and self._engine.is_dead(store.ticket(card.id))
        }
        if free and (ended or changed or dead or (self._next_retry and self._next_retry <= now)):
            self._next_retry = now  # Until this round has gone through, the next tick tries it again.
            ready = self._view.board.ready(now, free, starting=self._runs, dead=dead)
            if ready:
                self._app.require_disk()
            for id in ready:
                self._start(id)
            later = (card.retry_at for card in self._view.board.cards.values() if card.retry_at and card.retry_at > now)
            self._next_retry = min(later, default=None)

    def _is_settled(self) -> bool:
        """Nothing has come in since the last run ended, and all that was to go out has gone."""
        if not self.services.is_settled(since=self._busy_at):
            return False
        if changed := self._refresh():
            self._next_retry = datetime.now(UTC)
        return not changed

    def _refresh(self) -> bool:
        if not self._view.refresh():
            return False
        cards = self._view.board.cards.values()
        self._running = [card for card in cards if card.status == "running" and card.for_daemon]
        self._unmerged = [card.id for card in cards if card.on_branch]
        return True

    def _start(self, id: str) -> None:
        ticket = self._app.store.ticket(id)
        if ticket.card == self._view.board.cards[id]:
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

    def _is_time(self, chore: str, every: float) -> bool:
        if due := self._due[chore] <= time.monotonic():
            self._due[chore] = time.monotonic() + every
        return due
