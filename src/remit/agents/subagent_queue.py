"""Decides which sub-agents may work at the same time."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from remit.domain.scope import may_overlap


class SubagentQueue:
    def __init__(self, slots: int) -> None:
        self._slots = asyncio.Semaphore(slots)
        self._queue: list[tuple[Sequence[str], asyncio.Event]] = []

    @asynccontextmanager
    async def slot(self, paths: Sequence[str]) -> AsyncIterator[None]:
        """Waits for a free slot, and for every earlier sub-agent that might write one of the same files."""
        ahead = [ended for other_paths, ended in self._queue if may_overlap(paths, other_paths)]
        entry = (paths, asyncio.Event())
        self._queue.append(entry)
        try:
            for ended in ahead:
                await ended.wait()
            async with self._slots:
                yield
        finally:
            entry[1].set()
            self._queue.remove(entry)
