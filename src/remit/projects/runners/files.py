"""Reads what untrusted code wrote: in bounded memory, and through no link."""

import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from remit.projects.runners.tally import Incomplete

_BLOCK = 1 << 20
_LARGEST = 128 << 20
_LONGEST_LINE = 1000
_MOST_FILES = 50_000
_DEEPEST = 40
_ESCAPE = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")
_SAFELY = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


class File(NamedTuple):
    path: str
    text: str


def blocks(path: Path) -> Iterator[str]:
    """The file in runs of whole lines, without colours. Nothing, unless it is a plain file."""
    try:
        descriptor = os.open(path, _SAFELY)
    except OSError:
        return
    try:
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            return
        unfinished = b""
        for _ in range(_LARGEST // _BLOCK):
            if not (block := os.read(descriptor, _BLOCK)):
                break
            whole, _newline, rest = (unfinished + block).rpartition(b"\n")
            unfinished = rest[: _LONGEST_LINE * 16]
            yield _plain(whole)
        yield _plain(unfinished)
    finally:
        os.close(descriptor)


def lines(path: Path, longest: int = _LONGEST_LINE) -> Iterator[str]:
    """The lines that are not empty, each cut to a length that keeps matching cheap."""
    for block in blocks(path):
        for line in filter(None, block.split("\n")):
            yield line[:longest].rstrip()


def split(text: str) -> Iterator[str]:
    """A report's lines, in the form that `lines` gives."""
    return (line[:_LONGEST_LINE].rstrip() for line in text.split("\n") if line)


def find(top: Path, glob: str, wanted: Callable[[str, os.stat_result], bool] = lambda *_: True) -> list[File]:
    """The plain files under `top` that match, in the order of their paths."""
    found: dict[str, str] = {}
    room = _LARGEST
    with _opened(str(top), None, os.O_DIRECTORY) as root:
        for folder, path in _matches(root, "", glob.split("/")) if root is not None else ():
            with _opened(path.rpartition("/")[2], folder) as file:
                if file is None or not stat.S_ISREG((status := os.fstat(file)).st_mode) or not wanted(path, status):
                    continue
                room -= status.st_size
                if room < 0 or len(found) >= _MOST_FILES:
                    raise Incomplete
                found[path] = os.read(file, status.st_size).decode("utf-8-sig", "replace")
    return [File(*item) for item in sorted(found.items())]


def _matches(folder: int, at: str, parts: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Goes by descriptors, because a process that the check left running can swap a folder for a link."""
    part, *rest = parts
    if at.count("/") > _DEEPEST:
        return
    if part == "**":
        yield from _matches(folder, at, rest or ["*"])
    with os.scandir(folder) as entries:
        names = [it.name for it in entries if (it.is_dir(follow_symlinks=False) or not (rest or part == "**"))]
    for name in names:
        if part == "**" and name in (".git", ".venv", "node_modules"):
            continue
        if name != part and not fnmatchcase(name, part):
            continue
        if not rest and part != "**":
            yield folder, at + name
            continue
        with _opened(name, folder, os.O_DIRECTORY) as inner:
            if inner is not None:
                yield from _matches(inner, f"{at}{name}/", parts if part == "**" else rest)


@contextmanager
def _opened(name: str, folder: int | None, flags: int = 0) -> Iterator[int | None]:
    descriptor = None
    with suppress(OSError):
        descriptor = os.open(name, _SAFELY | flags, dir_fd=folder)
    try:
        yield descriptor
    finally:
        if descriptor is not None:
            os.close(descriptor)


def _plain(block: bytes) -> str:
    return _ESCAPE.sub("", block.decode(errors="replace")).replace("\r", "\n")
