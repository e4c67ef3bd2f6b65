"""The merge queue of one target, within one process. Between processes, a lock file keeps the order.

The ticket at the front lands those behind it in the same batch. A batch that fails is halved, until the ticket
at fault is at the front and fails alone.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from remit.domain import events
from remit.domain.errors import Pause
from remit.run.batch import Member, stacked

_MAX_BATCH = 16
_POLL_SECONDS = 0.5

_queues: "WeakValueDictionary[object, MergeQueue]" = WeakValueDictionary()


class MergeQueue:
    def __init__(self) -> None:
        self._waiting: list[Member] = []
        self._suspects: list[Member] = []
        """The last batch that failed."""

    @staticmethod
    def of(member: Member) -> "MergeQueue":
        place = member.landing.workspace.home.state, member.journal.ticket.card.place, asyncio.get_running_loop()
        return _queues.setdefault(place, MergeQueue())

    @asynccontextmanager
    async def turn(self, member: Member, patience: float) -> AsyncIterator[bool]:
        """Yields True if a batch has moved the target to include the work. Otherwise the member is at the front."""
        member.journal.record(events.Entered(phase="queueing"))
        self._waiting.append(member)
        try:
            if self._waiting[0] is not member:
                await member.woken.wait()
            if member.is_waiting:
                async with member.landing.workspace.repo.queue(member.journal.ticket.order.target, patience):
                    if not await self._land_batch(member):
                        yield False
                        return
            yield True
        finally:
            self._remove(member)

    async def _land_batch(self, leader: Member) -> bool:
        repo, target = leader.landing.workspace.repo, leader.journal.ticket.order.target
        while len(members := self._next_batch(leader)) > 1:
            # Work that was checked on the tip needs no further run.
            if not (tip := await repo.tip(target)) or tip == leader.candidate.base:
                break
            stack = await stacked(members, tip)
            if len(stack.members) < 2:
                break
            result = await stack.check()
            if result.problem:
                self._suspects = stack.members
            elif await repo.tip(target) != tip:
                break
            elif await stack.land(result):
                self._remove(*stack.members)
                return True
        return False

    def _next_batch(self, leader: Member) -> list[Member]:
        if not leader.can_join(leader):
            return []
        self._suspects = [member for member in self._suspects if member.is_waiting]
        if leader in self._suspects:
            return [member for member in self._suspects[: len(self._suspects) // 2] if not member.goes_alone]
        return [member for member in self._waiting if member.can_join(leader)][:_MAX_BATCH]

    def _remove(self, *members: Member) -> None:
        self._waiting = [member for member in self._waiting if member not in members]
        for member in members:
            member.is_waiting = False
        for member in (*members, *self._waiting[:1]):
            member.woken.set()


async def wait_for_lull(tip: Callable[[], Awaitable[str]], seconds: float, patience: float) -> bool:
    """Returns whether the tip stayed where it is for `seconds`, before the patience ran out."""
    started = moved_at = time.monotonic()
    last = await tip()
    while time.monotonic() - moved_at < seconds:
        await asyncio.sleep(max(_POLL_SECONDS, seconds / 20))
        if (now := await tip()) != last:
            last, moved_at = now, time.monotonic()
            if moved_at - started > patience:
                return False
    return True


def busy_target(target: str, seconds: float) -> Pause:
    return Pause(
        f"{target} gets new commits faster than the checks run, which takes {seconds:.0f} s.\n"
        "The work is kept, and lands once there is a pause that long. A worker tries again by itself, or resume."
    )
