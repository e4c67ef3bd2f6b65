"""Taking turns across processes."""

import asyncio
import fcntl
import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from weakref import WeakValueDictionary

_POLL_SECONDS = 0.02

_queues: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()


@asynccontextmanager
async def turn(file: Path, patience: float) -> AsyncIterator[None]:
    """Wait for whoever has the turn, unless they have shown no sign of life for `patience` seconds.

    A frozen process must not hold up the rest for ever. Going ahead is safe, because refs move by
    compare-and-swap: a turn only saves work from being done twice.
    """
    async with _queues.setdefault(file, asyncio.Lock()):
        with file.open("a") as lock:
            since = time.time()
            while not _try_lock(lock.fileno()) and time.time() - max(since, file.stat().st_mtime) < patience:
                await asyncio.sleep(_POLL_SECONDS)
            pulse = asyncio.ensure_future(_show_life(lock.fileno(), patience / 4))
            try:
                yield
            finally:
                pulse.cancel()


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


async def _show_life(descriptor: int, seconds: float) -> None:
    while True:
        os.utime(descriptor)
        await asyncio.sleep(seconds)
