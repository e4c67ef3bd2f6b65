"""The daemon's other half: polling services, deciding triggers, and draining the outbox.

Of all the daemons on one store, one at a time does this.
"""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Coroutine, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from typing import Any, Self

from remit.app import App
from remit.channels.announcements import Announcer
from remit.channels.channel import Channel, Followed, ServiceBusy, ServiceRefused
from remit.channels.registry import channels_for
from remit.channels.sending import send
from remit.domain.board import Board
from remit.domain.errors import RemitError
from remit.domain.notice import Notice
from remit.domain.trigger import Incoming, Placement, Source, Trigger
from remit.domain.wording import printable
from remit.intake.intake import decide, place
from remit.intake.policy import Policy
from remit.intake.revalidation import revalidate
from remit.store import StoreUnavailable
from remit.store.board_cache import BoardCache
from remit.store.locks import file_lock
from remit.store.outbox import Unsent

_MOST_JOBS = 16
_SOON_SECONDS = 8  # `--until-idle` waits for a retry that is this near
_FOLLOW_FOR = timedelta(days=14)  # after a ticket has ended; webhooks reach it for ever


class Services:
    def __init__(self, app: App, say: Callable[[str], None]) -> None:
        self.policy = Policy(app, channels_for(app))
        self._say = say
        self._view = BoardCache(app.store)
        self._config_stamp = _stamp(app)
        self._jobs: dict[str, asyncio.Task[None]] = {}
        self._listening: list[asyncio.Task[None]] = []
        self._held = ExitStack()
        self._leads_until = 0.0
        self._has_lock = False
        self._seen = Board({})
        self._failed_polls: Counter[Source] = Counter()
        self._polled_at: dict[Source, float] = {}
        self._poll_at: dict[Source, float] = defaultdict(float)
        self._placements: dict[Source, Sequence[Placement]] = {}
        self._troubles: dict[str, str] = {}
        self.refusals: dict[str, str] = {}
        """By job, the troubles that still stand and that only a person can mend."""

    @property
    def app(self) -> App:
        return self.policy.app

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        tasks = [*self._jobs.values(), *self._listening]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for channel in self.policy.channels.values():
            await channel.close()
        self._held.close()

    async def take(self, events: Sequence[Incoming]) -> None:
        """Returns once they are stored."""
        if events:
            self.app.store.triggers.add(events)

    async def tick(self) -> None:
        """Live tickets are held to the policy before this returns, and so before any more of them starts."""
        self._reload()
        if not self._leads():
            return
        if self._has_news():
            await self._look_at_changes(self._view.board)
        if not self.policy.channels:
            return
        store, now = self.app.store, time.time()
        for channel in self.policy.channels.values():
            if channel.poll_seconds and self.policy.mode != "off" and self._poll_at[channel.source] <= now:
                self._start(f"poll {channel.source}", self._poll(channel))
        for trigger in store.triggers.pending():
            self._start(f"decide {trigger.event.conversation}", self._decide(trigger))
        for lane, unsent in self._next_to_send().items():
            if unsent.due_at <= now:
                self._start(f"send {lane}", self._send(unsent))

    def is_settled(self, since: float) -> bool:
        """Whether nothing is left to do. Asks for a poll of each service that has had none `since` then."""
        if not self.policy.channels or not self._leads():
            return True
        polled = [
            channel.source
            for channel in self.policy.channels.values()
            if channel.poll_seconds and self.policy.mode != "off"
        ]
        behind = [source for source in polled if self._polled_at.get(source, 0) < since]
        self._poll_at.update({source: 0.0 for source in behind if not self._failed_polls[source]})
        soon = time.time() + _SOON_SECONDS
        unsent = any(unsent.due_at <= soon for unsent in self._next_to_send().values())
        return not (behind or unsent or self._has_news() or self.app.store.triggers.pending(_SOON_SECONDS))

    def _has_news(self) -> bool:
        self._view.refresh()
        return self._view.board is not self._seen

    def _reload(self) -> None:
        """Rules count from the moment that they are saved. A file that cannot be read pauses the daemon."""
        if (stamp := _stamp(self.app)) == self._config_stamp:
            return
        old, self.policy = self.policy, Policy(self.app.reloaded(), self.policy.channels)
        self._config_stamp = stamp
        for channel in self.policy.channels.values():
            channel.app = self.app
        if self.policy.version != old.version:
            self._say(f"the policy changed, to {self.policy.version}")
            self.app.store.triggers.queue_again()
            self._seen = Board({})

    def _leads(self) -> bool:
        store, lease = self.app.store, self.app.settings.limits.lease_seconds
        # With a shared database, a worker that names no service has no say over the policy either.
        if not self.policy.channels and self.app.settings.database_url:
            return False
        if not self._has_lock:
            self._has_lock = self._held.enter_context(file_lock(self.app.home.state / "services.lock", wait=False))
            if not self._has_lock:
                self._held.close()
                return False
        if time.monotonic() < self._leads_until or not self.app.settings.database_url:
            leads = True
        elif leads := store.triggers.lead(store.liveness.worker, lease):
            self._leads_until = time.monotonic() + lease / 3
        if leads and not self._listening:
            store.triggers.queue_again()
            self._listening = [
                asyncio.ensure_future(self._listen(channel)) for channel in self.policy.channels.values()
            ]
        return leads

    async def _look_at_changes(self, board: Board) -> None:
        store = self.app.store
        for id, card in board.cards.items():
            if self._seen.cards.get(id) != card and (card.threads or card.on_branch):
                if (ticket := store.ticket(id)).is_live:
                    await revalidate(self.policy, ticket)
                announcer = Announcer(self.app, ticket)
                if request := announcer.pull_request():
                    store.outbox.add(request)
                for notice in announcer.notices() if self.policy.mode == "auto" else ():
                    store.outbox.add(notice)
        self._seen = board

    def _next_to_send(self) -> dict[str, Unsent]:
        """The oldest for each thread, so that they arrive in order. Unless intake is on, only a person's own."""
        store, acting = self.app.store, self.policy.mode == "auto"
        return {
            _lane(unsent): unsent
            for unsent in reversed(store.outbox.unsent())
            if acting or not (isinstance(unsent.item, Notice) or store.ticket(unsent.item.ticket).mandate.trigger)
        }

    async def _poll(self, channel: Channel) -> None:
        store, source, began = self.app.store, channel.source, time.time()
        wait = channel.poll_seconds or 0
        failed = self._failed_polls.pop(source, 0)
        try:
            polled = await channel.poll(store.triggers.cursor(source), self._followed(source))
            with store.transaction():
                store.triggers.add(polled.events)
                store.triggers.move_cursor(source, polled.cursor)
            self._placements[source] = polled.placements
            self._place(source)
        except ServiceBusy as error:
            self._failed_polls[source] = failed + 1
            wait = error.seconds or min(wait, 2**failed)
            # A poll that is soon to be tried again has not had its say yet.
            began = 0 if wait <= _SOON_SECONDS and failed < 3 else began
            raise
        finally:
            self._polled_at[source], self._poll_at[source] = began, time.time() + wait

    def _followed(self, source: Source) -> Followed:
        recent = datetime.now(UTC) - _FOLLOW_FOR
        threads: set[str] = set()
        commits: dict[str, set[str]] = defaultdict(set)
        for card in self._view.board.cards.values():
            if card.threads and (not card.finished or (card.ended_at or recent) > recent):
                threads |= {thread.partition(":")[2] for thread in card.threads if thread.startswith(f"{source}:")}
                if card.commit and (project := self.app.github_project(card.place[0])):
                    commits[project].add(card.commit)
        return Followed(threads, commits)

    async def _decide(self, trigger: Trigger) -> None:
        if decided := await decide(self.policy, self._view, trigger):
            would = " (observed)" * decided.observed
            self._say(f"{decided.id} {decided.event.conversation}: {decided.decision}{would}: {decided.reason}")
            self._place(trigger.event.source)

    def _place(self, source: Source) -> None:
        if self.policy.mode == "auto" and self._placements.get(source):
            place(self.policy, self._view, source, self._placements[source])

    async def _send(self, unsent: Unsent) -> None:
        if error := await send(self.app, self.policy.channels, unsent):
            raise error

    async def _listen(self, channel: Channel) -> None:
        if self.policy.mode != "off":
            await self._reporting(f"listen {channel.source}", channel.listen(self.take))

    def _start(self, name: str, job: Coroutine[Any, Any, None]) -> None:
        """One job of a name at a time: what is passed over now is still due at the next tick."""
        if name in self._jobs or len(self._jobs) >= _MOST_JOBS:
            job.close()
            return
        self._jobs[name] = asyncio.ensure_future(self._reporting(name, job))
        self._jobs[name].add_done_callback(lambda _: (self._jobs.pop(name), job.close()))

    async def _reporting(self, name: str, job: Coroutine[Any, Any, None]) -> None:
        """One service's trouble, even a fault in its client, is said once and stops nothing else."""
        try:
            await job
            self._troubles.pop(name, None)
            self.refusals.pop(name, None)
        except Exception as error:
            words = printable(str(error)) if isinstance(error, RemitError) else f"a fault in Remit: {error!r}"
            if self._troubles.get(name) != words:
                self._say(f"{name}: {words}")
            self._troubles[name] = words
            if isinstance(error, ServiceRefused):
                self.refusals[name] = words
            if isinstance(error, StoreUnavailable) or not isinstance(error, RemitError):
                await asyncio.sleep(5)  # Nothing has recorded when to try again.


def _lane(unsent: Unsent) -> str:
    item = unsent.item
    return f"{item.source}:{item.thread}" if isinstance(item, Notice) else f"the pull request of {item.ticket}"


def _stamp(app: App) -> tuple[int, int] | None:
    status = app.home.config.stat() if app.home.config.exists() else None
    return status and (status.st_mtime_ns, status.st_size)
