"""Measures what a sandbox uses, from inside it. It runs in the supervisor, and imports only the standard library.

Limits are kept by measuring, since cgroups need rights that most users lack, and a cap on address space would keep
Node, the JVM and Chromium from starting.
"""

# It must load quickly, so it does without pathlib.
# ruff: noqa: PTH108, PTH123

import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

_MB = 2**20
_SHORTEST_SECONDS = 0.05
_REST_FACTOR = 20  # It takes a twentieth of a core at most.


class Watchdog:
    def __init__(self, memory_mb: int, processes: int, disk_mb: int, reserve_mb: int, folders: list[str]) -> None:
        """`folders` are the writable ones. `reserve_mb` must stay free on their disk."""
        self.memory_mb, self.processes, self.disk_mb, self.reserve_mb = memory_mb, processes, disk_mb, reserve_mb
        self.folders = folders
        self.due = 0.0
        self._started = time.time() - 0.01  # File times come from a coarser clock.
        self._disks = []
        for folder in folders:
            with suppress(OSError):  # An earlier command may have closed it.
                self._disks.append(os.open(folder, getattr(os, "O_PATH", os.O_RDONLY)))
        self._free = self._free_space()
        self._written = 0
        """What the last search of the folders found."""
        self._lost = 0
        """By how much the free space has fallen since then, whoever wrote."""

    def look(self, find_processes: Callable[[], set[int]]) -> str:
        """Returns the limit that is passed, in words for whoever ran the command. Empty if none is."""
        began = time.monotonic()
        problem = self._over_in_processes(find_processes())
        self.due = began + max(_SHORTEST_SECONDS, (time.monotonic() - began) * _REST_FACTOR)
        return problem or self.over_on_disk()

    def over_on_disk(self) -> str:
        free = self._free_space()
        self._lost += max(0, *(before - now for before, now in zip(self._free, free, strict=True)))
        self._free, limit, reserve = free, self.disk_mb * _MB, self.reserve_mb * _MB
        is_nearly_full = min(free) < reserve and self._lost > reserve / 20
        if not is_nearly_full and self._lost <= max(limit - self._written, _MB):
            return ""
        before, self._written, self._lost = self._written, sum(size for _, size in self._new_files()), 0
        if self._written <= before + _MB / 2:  # Others wrote, or this is cleaning up.
            return ""
        if self._written > limit:
            return f"its limit of {self.disk_mb} MB on disk (limits.disk_mb)"
        return "the end of the disk's free space" if is_nearly_full and self._written > reserve / 2 else ""

    def delete_huge_files(self) -> list[str]:
        """Left there, they would be committed, or keep the disk full. Returns their paths."""
        huge = [(path, size) for path, size in self._new_files() if size > max(self._written / 10, _MB)]
        deleted = []
        for path, size in huge:
            with suppress(OSError):
                os.unlink(path)
                deleted.append(path)
                self._written -= size
        return deleted

    def _over_in_processes(self, pids: set[int]) -> str:
        if len(pids) <= self.processes:
            statuses = {pid: _numbers(f"/proc/{pid}/status") for pid in pids}
            if sum(status.get(b"Threads:", 1) for status in statuses.values()) <= self.processes:
                return self._over_in_memory(statuses)
        return f"its limit of {self.processes} processes and threads (limits.processes)"

    def _over_in_memory(self, statuses: dict[int, dict[bytes, int]]) -> str:
        rough = {pid: _sum(status, b"RssAnon:", b"RssShmem:", b"VmSwap:") for pid, status in statuses.items()}
        in_files = _shared_memory() if os.getpid() == 1 else 0
        if sum(rough.values()) + in_files <= self.memory_mb * _MB:
            return ""
        # Forked processes share pages, which the quick figure counts in each of them.
        shares = {pid: _numbers(f"/proc/{pid}/smaps_rollup") for pid in rough}
        own = sum(_sum(its, b"Pss_Anon:", b"SwapPss:") if its else rough[pid] for pid, its in shares.items())
        used = own + max(in_files, sum(_sum(its, b"Pss_Shmem:") for its in shares.values()))
        return f"its limit of {self.memory_mb} MB of memory (limits.memory_mb)" if used > self.memory_mb * _MB else ""

    def _free_space(self) -> list[int]:
        return [(disk := os.statvfs(folder)).f_bavail * disk.f_frsize for folder in self._disks] or [0]

    def _new_files(self) -> Iterator[tuple[str, int]]:
        """Each file that was written since the sandbox started, with the space that it takes."""
        pending, seen = list(self.folders), set()
        while pending:
            with suppress(OSError), os.scandir(pending.pop()) as entries:
                for entry in entries:
                    with suppress(OSError):
                        status = entry.stat(follow_symlinks=False)
                        if (status.st_dev, status.st_ino) in seen:
                            continue
                        seen.add((status.st_dev, status.st_ino))
                        if stat.S_ISDIR(status.st_mode):
                            pending.append(entry.path)
                        elif status.st_ctime >= self._started:
                            yield entry.path, status.st_blocks * 512


def _numbers(file: str) -> dict[bytes, int]:
    with suppress(OSError), open(file, "rb") as lines:
        return {words[0]: int(words[1]) for words in map(bytes.split, lines) if words[1:] and words[1].isdigit()}
    return {}


def _sum(kilobytes: dict[bytes, int], *names: bytes) -> int:
    return 1024 * sum(kilobytes.get(name, 0) for name in names)


def _shared_memory() -> int:
    """Files in /dev/shm take memory that no process shows."""
    with suppress(OSError):
        disk = os.statvfs("/dev/shm")
        return (disk.f_blocks - disk.f_bfree) * disk.f_frsize
    return 0
