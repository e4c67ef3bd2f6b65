"""Reads what untrusted code wrote: in bounded memory, and through no link."""

import os
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import BinaryIO, NamedTuple

from remit.projects.runners.tally import IncompleteReport
from remit.sandbox import nofollow
from remit.sandbox.output import without_escapes

_BLOCK = 1 << 20
_MAX_SIZE = 128 << 20
_LONGEST_LINE = 1000
_MAX_FILES = 50_000
_MAX_DEPTH = 40


class File(NamedTuple):
    path: str
    text: str


def blocks(path: Path) -> Iterator[str]:
    """Yield a regular file in blocks of whole lines, without colours. Yield nothing for any other kind of file."""
    if not (file := _open_regular(path.parent, path.name)):
        return
    with file:
        unfinished = b""
        for _ in range(_MAX_SIZE // _BLOCK):
            if not (block := file.read(_BLOCK)):
                break
            whole, _newline, rest = (unfinished + block).rpartition(b"\n")
            unfinished = rest[: _LONGEST_LINE * 16]
            yield _plain(whole)
        yield _plain(unfinished)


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
    for path in _matches(top, (), glob.split("/")):
        if not (file := _open_regular(top, path)):
            continue
        with file:
            if wanted(path, status := os.fstat(file.fileno())):
                room -= status.st_size
                if room < 0 or len(found) >= _MAX_FILES:
                    raise IncompleteReport
                found[path] = file.read(status.st_size).decode("utf-8-sig", "replace")
    return [File(*item) for item in sorted(found.items())]


def _matches(top: Path, folders: tuple[str, ...], parts: Sequence[str]) -> Iterator[str]:
    """Yield the paths below `top/folders` that match the remaining parts of a glob."""
    part, *rest = parts
    if len(folders) > _MAX_DEPTH:
        return
    names = []
    with suppress(OSError), nofollow.walk(top, folders) as folder, os.scandir(folder) as entries:
        names = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False) or not (rest or part == "**")]
    if part == "**":
        yield from _matches(top, folders, rest or ["*"])
        for name in set(names) - {".git", ".venv", "node_modules"}:
            yield from _matches(top, (*folders, name), parts)
        return
    for name in names:
        if name == part or fnmatchcase(name, part):
            yield from _matches(top, (*folders, name), rest) if rest else ["/".join((*folders, name))]


def _open_regular(top: Path, path: str) -> BinaryIO | None:
    *folders, name = path.split("/")
    with suppress(OSError), nofollow.walk(top, folders) as folder:
        file = nofollow.open_file(folder, name)
        if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            return file
        file.close()
    return None


def _plain(block: bytes) -> str:
    return without_escapes(block.decode(errors="replace")).replace("\r", "\n")
