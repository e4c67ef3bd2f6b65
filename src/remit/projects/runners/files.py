"""Reads what untrusted code wrote: in bounded memory, and through no link."""

import os
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from remit.projects.runners.tally import IncompleteReport
from remit.sandbox.output import without_escapes

_BLOCK = 1 << 20
_MAX_SIZE = 128 << 20
_LONGEST_LINE = 1000
_MAX_FILES = 50_000
_MAX_DEPTH = 40
_OPEN_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


class File(NamedTuple):
    path: str
    text: str


def blocks(path: Path) -> Iterator[str]:
    """Yield a regular file in blocks of whole lines, without colours. Yield nothing for any other kind of file."""
    try:
        descriptor = os.open(path, _OPEN_FLAGS)
    except OSError:
        return
    try:
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            return
        unfinished = b""
        for _ in range(_MAX_SIZE // _BLOCK):
            if not (block := os.read(descriptor, _BLOCK)):
                break
            whole, _newline, rest = (unfinished + block).rpartition(b"\n")
            unfinished = rest[: _LONGEST_LINE * 16]
            yield _plain(whole)
        yield _plain(unfinished)
    finally:
        os.close(descriptor)


def lines(path: Path, longest: int = _LONGEST_LINE) -> Iterator[str]:
    """Yield the lines that are not empty, each cut to a length that keeps matching cheap."""
    for block in blocks(path):
        for line in filter(None, block.split("\n")):
            yield line[:longest].rstrip()


def split(text: str) -> Iterator[str]:
    """Split a report into lines, as `lines` does."""
    return (line[:_LONGEST_LINE].rstrip() for line in text.split("\n") if line)


def find(top: Path, glob: str, wanted: Callable[[str, os.stat_result], bool] = lambda *_: True) -> list[File]:
    """Return the matching regular files under `top`, sorted by path."""
    found: dict[str, str] = {}
    room = _MAX_SIZE
    with _opened(str(top), None, os.O_DIRECTORY) as root:
        for folder, path in _matches(root, "", glob.split("/")) if root is not None else ():
            with _opened(path.rpartition("/")[2], folder) as file:
                if file is None or not stat.S_ISREG((status := os.fstat(file)).st_mode) or not wanted(path, status):
                    continue
                room -= status.st_size
                if room < 0 or len(found) >= _MAX_FILES:
                    raise IncompleteReport
                found[path] = os.read(file, status.st_size).decode("utf-8-sig", "replace")
    return [File(*item) for item in sorted(found.items())]


def _matches(folder: int, prefix: str, parts: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Walk by descriptors, because a process that the check left running can swap a folder for a link."""
    part, *rest = parts
    if prefix.count("/") > _MAX_DEPTH:
        return
    if part == "**":
        yield from _matches(folder, prefix, rest or ["*"])
    with os.scandir(folder) as entries:
        names = [entry.name for entry in entries if (entry.is_dir(follow_symlinks=False) or not (rest or part == "**"))]
    for name in names:
        if part == "**" and name in (".git", ".venv", "node_modules"):
            continue
        if name != part and not fnmatchcase(name, part):
            continue
        if not rest and part != "**":
            yield folder, prefix + name
            continue
        with _opened(name, folder, os.O_DIRECTORY) as inner:
            if inner is not None:
                yield from _matches(inner, f"{prefix}{name}/", parts if part == "**" else rest)


@contextmanager
def _opened(name: str, folder: int | None, flags: int = 0) -> Iterator[int | None]:
    descriptor = None
    with suppress(OSError):
        descriptor = os.open(name, _OPEN_FLAGS | flags, dir_fd=folder)
    try:
        yield descriptor
    finally:
        if descriptor is not None:
            os.close(descriptor)


def _plain(block: bytes) -> str:
    return without_escapes(block.decode(errors="replace")).replace("\r", "\n")
