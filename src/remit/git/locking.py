"""A lock between processes, which a frozen holder cannot keep for ever."""

import asyncio
import errno
import fcntl
import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TextIO
from weakref import WeakValueDictionary

from remit.git.process import Unwritable

_POLL_SECONDS = 0.02

_queues: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()


@asynccontextmanager
async def heartbeat_lock(file: Path, stale_seconds: float) -> AsyncIterator[None]:
    """Waits for the lock, unless its holder has sent no heartbeat for `stale_seconds`.

    Going ahead then is safe, because refs move by compare-and-swap. The lock only avoids duplicate work.
    """
    async with _queues.setdefault(file, asyncio.Lock()):
        with _open(file) as lock:
            since = time.time()
            while not _try_lock(lock.fileno()) and time.time() - max(since, file.stat().st_mtime) < stale_seconds:
                await asyncio.sleep(_POLL_SECONDS)
            heartbeat = asyncio.ensure_future(_heartbeat(lock.fileno(), stale_seconds / 4))
            try:
                yield
            finally:
                heartbeat.cancel()


def _open(file: Path) -> TextIO:
    try:
        return file.open("a")
    except OSError as error:
        if error.errno in (errno.EROFS, errno.EACCES, errno.EPERM):
            raise Unwritable(file if file.exists() else file.parent, error.strerror or "") from None
        raise


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


async def _heartbeat(descriptor: int, seconds: float) -> None:
    while True:
        os.utime(descriptor)
        await asyncio.sleep(seconds)
