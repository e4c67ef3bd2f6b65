"""The daemon's work with services: polling them, deciding triggers and sending the outbox.

Only one of the daemons on a store does this at a time: the leader.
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
from remit.channels.channel import Channel, Followed
from remit.channels.pull_requests import pull_request_for
from remit.channels.registry import channels_for
from remit.channels.sending import send
from remit.domain.board import Board
from remit.domain.errors import RemitError, ServiceBusy, ServiceRefused
from remit.domain.notice import Notice, PullCheck, PullRequest
from remit.domain.trigger import Incoming, Placement, Source, Trigger
from remit.domain.wording import printable
from remit.intake.conflicts import find_conflicts
from remit.intake.decisions import decide, sync_placements
from remit.intake.policy import Policy
from remit.intake.revalidation import revalidate
from remit.store import StoreUnavailable
from remit.store.board_cache import BoardCache
from remit.store.locks import file_lock
from remit.store.outbox import Unsent

_MAX_JOBS = 16
_MAX_POLL_SECONDS = 1800
_SOON_SECONDS = 8  # `--until-idle` waits for a retry that is this near
_FOLLOW_FOR = timedelta(days=14)  # after a ticket has ended; webhooks reach it for ever


class Services:
    def __init__(self, app: App, say: Callable[[str], None]) -> None:
        self.policy = Policy(app, channels_for(app))
        self._log = say
        self._cache = BoardCache(app.store)
        self._loaded_version = _config_version(app)
        self._jobs: dict[str, asyncio.Task[None]] = {}
        self._listening: list[asyncio.Task[None]] = []
        self._held = ExitStack()
        self._leader_until = 0.0
        self._has_lock = False
        self._handled_board = Board({})
        self._failed_polls: Counter[Source] = Counter()
        self._polled_at: dict[Source, float] = {}
        self._poll_at: dict[Source, float] = defaultdict(float)
        self._poll_again: set[Source] = set()
        self._merged_cleanly: dict[str, object] = {}
        self._placements: dict[Source, Sequence[Placement]] = {}
        self._last_errors: dict[str, str] = {}
        self.refusals: dict[str, str] = {}
        """By job, the current errors that only a person can fix."""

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

    async def store_events(self, events: Sequence[Incoming]) -> None:
        """Stores events from a webhook or a long connection."""
        if events:
            self.app.store.triggers.add(events)

    async def tick(self) -> None:
        """Starts the jobs that are due. A changed policy is applied first, before any ticket can start."""
        self.reload()
        if not self._is_leader():
            return
        if self._board_changed():
            await self._handle_changed_tickets(self._cache.board)
        if not self.policy.channels:
            return
        store, now = self.app.store, time.time()
        for channel in self.policy.channels.values():
            is_hastened = channel.source in self._poll_again and not self._failed_polls[channel.source]
            if self._is_polled(channel) and (is_hastened or self._poll_at[channel.source] <= now):
                self._start(f"poll {channel.source}", self._poll(channel))
        for trigger in store.triggers.pending():
            self._start(f"decide {trigger.event.conversation}", self._decide(trigger))
        for destination, unsent in self._next_to_send().items():
            if unsent.due_at <= now:
                self._start(f"send {destination}", self._send(unsent))

    def is_settled(self, since: float) -> bool:
        """Whether nothing is left to do. Schedules a poll of each service that has had none `since` then."""
        if not self.policy.channels or not self._is_leader():
            return True
        polled = [source for source, channel in self.policy.channels.items() if self._is_polled(channel)]
        behind = [source for source in polled if self._polled_at.get(source, 0) < since]
        self._poll_at.update({source: 0.0 for source in behind if not self._failed_polls[source]})
        soon = time.time() + _SOON_SECONDS
        unsent = any(unsent.due_at <= soon for unsent in self._next_to_send().values())
        return not (behind or unsent or self._board_changed() or self.app.store.triggers.pending(_SOON_SECONDS))

    def _is_polled(self, channel: Channel) -> bool:
        return bool(channel.poll_seconds) and self.policy.mode != "off"

    def _board_changed(self) -> bool:
        self._cache.refresh()
        return self._cache.board is not self._handled_board

    def reload(self) -> None:
        """Applies the settings as soon as they are saved. A file that cannot be read pauses the daemon."""
        if (version := _config_version(self.app)) == self._loaded_version:
            return
        old, self.policy = self.policy, Policy(self.app.reloaded(), self.policy.channels)
        self._loaded_version = version
        for channel in self.policy.channels.values():
            channel.app = self.app
        if self.policy.version != old.version:
            self._log(f"the policy changed, to {self.policy.version}")
            self.app.store.triggers.requeue_pending()
            self._handled_board = Board({})

    def _is_leader(self) -> bool:
        store, lease = self.app.store, self.app.settings.limits.lease_seconds
        # With a shared database, a worker with no service configured must not apply its policy.
        if not self.policy.channels and self.app.settings.database_url:
            return False
        if not self._has_lock:
            self._has_lock = self._held.enter_context(file_lock(self.app.home.state / "services.lock", wait=False))
            if not self._has_lock:
                self._held.close()
                return False
        if time.monotonic() < self._leader_until or not self.app.settings.database_url:
            leads = True
        elif leads := store.triggers.lead(store.liveness.worker, lease):
            self._leader_until = time.monotonic() + lease / 3
        if leads and not self._listening:
            channels = self.policy.channels.values()
            store.triggers.requeue_pending()
            self._listening = [asyncio.ensure_future(self._listen(channel)) for channel in channels]
        return leads

    async def _handle_changed_tickets(self, board: Board) -> None:
        store = self.app.store
        for id, card in board.cards.items():
            if self._handled_board.cards.get(id) != card and (card.threads or card.on_branch):
                if (ticket := store.ticket(id)).is_live:
                    await revalidate(self.policy, ticket)
                if request := pull_request_for(self.app, ticket):
                    store.outbox.add(request)
                for notice in Announcer(self.app, ticket).notices() if self.policy.mode == "auto" else ():
                    store.outbox.add(notice)
        self._handled_board = board

    def _next_to_send(self) -> dict[str, Unsent]:
        """The oldest item for each thread, to keep their order. Outside mode `auto`, only a user's pull requests."""
        store, acting = self.app.store, self.policy.mode == "auto"
        return {
            _destination(unsent): unsent
            for unsent in reversed(store.outbox.unsent())
            # Checks have no order, so one that waits for a retry must not hold up the others.
            if not (isinstance(unsent.item, PullCheck) and unsent.due_at > time.time() + _SOON_SECONDS)
            if acting or (isinstance(unsent.item, PullRequest) and not store.ticket(unsent.item.ticket).mandate.trigger)
        }

    async def _poll(self, channel: Channel) -> None:
        store, source, began = self.app.store, channel.source, time.time()
        wait = channel.poll_seconds or 0
        failed = self._failed_polls.pop(source, 0)
        self._poll_again.discard(source)
        try:
            polled = await channel.poll(store.triggers.cursor(source), self._followed(source))
            conflicts = await find_conflicts(self.app, source, self._in_review(), self._merged_cleanly)
            if polled.is_unfinished:
                wait, began = min(wait, 1), 0
            with store.transaction():
                store.triggers.add([*polled.events, *conflicts])
                store.triggers.set_cursor(source, polled.cursor)
            self._placements[source] = polled.placements
            self._sync_placements(source)
        except ServiceBusy as error:
            self._failed_polls[source] = failed + 1
            # An outage is tried again sooner than usual, and a rate limit later.
            longer = min(wait * 2 ** (min(failed, 10) + 1), max(wait, _MAX_POLL_SECONDS))
            wait = min(wait, 2**failed) if error.seconds is None else max(error.seconds, longer)
            # A poll that will soon be retried does not count as done.
            began = 0 if wait <= _SOON_SECONDS and failed < 3 else began
            raise
        finally:
            self._polled_at[source], self._poll_at[source] = began, time.time() + wait

    def _followed(self, source: Source) -> Followed:
        recent = datetime.now(UTC) - _FOLLOW_FOR
        threads: set[str] = set()
        commits: dict[str, set[str]] = defaultdict(set)
        for card in self._cache.board.cards.values():
            if card.threads and (not card.finished or (card.ended_at or recent) > recent):
                threads |= {thread.partition(":")[2] for thread in card.threads if thread.startswith(f"{source}:")}
                if card.commit and (project := self.app.project_of(card.place[0])) and project.forge == source:
                    commits[project.name].add(card.commit)
        return Followed(threads, commits)

    def _in_review(self) -> list[str]:
        recent, cards = datetime.now(UTC) - _FOLLOW_FOR, self._cache.board.cards.values()
        published = (card for card in cards if card.on_branch and card.published == card.commit)
        return [card.id for card in published if (card.ended_at or recent) > recent]

    async def _decide(self, trigger: Trigger) -> None:
        if decided := await decide(self.policy, self._cache, trigger):
            suffix = " (observed)" * decided.observed
            self._log(f"{decided.id} {decided.event.conversation}: {decided.decision}{suffix}: {decided.reason}")
            self._sync_placements(trigger.event.source)
            if trigger.event.kind in ("changed", "merged"):  # A merge may put other pull requests in conflict.
                self._poll_again.add(trigger.event.source)

    def _sync_placements(self, source: Source) -> None:
        if self.policy.mode == "auto" and self._placements.get(source):
            sync_placements(self.policy, self._cache, source, self._placements[source])

    async def _send(self, unsent: Unsent) -> None:
        if error := await send(self.app, self.policy.channels, unsent):
            raise error

    async def _listen(self, channel: Channel) -> None:
        if self.policy.mode != "off":
            await self._run_job(f"listen {channel.source}", channel.listen(self.store_events))

    def _start(self, name: str, job: Coroutine[Any, Any, None]) -> None:
        """Runs one job of each name at a time. A job that is skipped now is still due at the next tick."""
        if name in self._jobs or len(self._jobs) >= _MAX_JOBS:
            job.close()
            return
        self._jobs[name] = asyncio.ensure_future(self._run_job(name, job))
        self._jobs[name].add_done_callback(lambda _: (self._jobs.pop(name), job.close()))

    async def _run_job(self, name: str, job: Coroutine[Any, Any, None]) -> None:
        """Logs a job's error once, even a bug in a channel, and lets all other jobs go on."""
        try:
            await job
            self._last_errors.pop(name, None)
            self.refusals.pop(name, None)
        except Exception as error:
            message = printable(str(error)) if isinstance(error, RemitError) else f"a fault in Remit: {error!r}"
            if self._last_errors.get(name) != message:
                self._log(f"{name}: {message}")
            self._last_errors[name] = message
            if isinstance(error, ServiceRefused):
                self.refusals[name] = message
            if isinstance(error, StoreUnavailable) or not isinstance(error, RemitError):
                await asyncio.sleep(5)  # Nothing has recorded when to try again.


def _destination(unsent: Unsent) -> str:
    item = unsent.item
    if isinstance(item, PullCheck):
        return "the checks of pull requests"  # One at a time, however many a stranger opens.
    return f"{item.source}:{item.thread}" if isinstance(item, Notice) else f"the pull request of {item.ticket}"


def _config_version(app: App) -> tuple[int, int, int] | None:
    status = app.home.config.stat() if app.home.config.exists() else None
    return status and (status.st_ino, status.st_mtime_ns, status.st_size)
