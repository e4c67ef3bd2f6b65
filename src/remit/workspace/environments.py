"""Installed environments, each remembered under a key for as long as there is room."""

import fcntl
import os
import secrets
import weakref
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass
from pathlib import Path

from remit.domain.frozen import Frozen
from remit.git import Tree
from remit.git.locking import turn
from remit.sandbox import Installed, remove_tree

_RECORD = "environment.json"
_PATIENCE_SECONDS = 60


class Record(Frozen):
    """Written last, so that a folder without one is an install that was cut short."""

    repo: str = ""
    root: str = ""
    """Where the install saw the tree."""
    views: tuple[str, ...] = ()
    """Folders of dependencies."""
    copies: tuple[str, ...] = ()
    """Whatever else it made."""
    read: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)
    """The files that its results came from, beside those in the key, each with its blob."""
    unfinished: tuple[int, ...] = ()
    """The parts whose install stopped at an error in the project's own code."""
    generating: tuple[int, ...] = ()
    """The parts whose install turned out to build something from the source."""
    failures: dict[int, str] = {}  # noqa: RUF012
    """The parts whose install failed, each with the tool's words."""
    rewritten: tuple[str, ...] = ()
    """Manifests and lock files that the install changed."""
    size: int = 0


class Held:
    """An environment's folder, which nothing removes while this object lives."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        weakref.finalize(self, os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_SH)

    def installed(self, record: Record) -> Installed:
        return Installed(self.folder, record.views, Path(record.root))

    def save(self, record: Record) -> None:
        draft = self.folder / "draft.json"
        draft.write_text(record.model_copy(update={"size": _size(self.folder)}).model_dump_json())
        draft.rename(self.folder / _RECORD)


@dataclass(frozen=True)
class Environments:
    folder: Path

    def installing(self, key: str) -> AbstractAsyncContextManager[None]:
        """Tickets that start together wait for one install."""
        self.folder.mkdir(parents=True, exist_ok=True)
        return turn(self.folder / f"{key}.lock", _PATIENCE_SECONDS)

    def find(self, key: str, tree: Tree) -> tuple[Held, Record] | None:
        for folder in self.folder.glob(f"{key}-*"):
            record = _record(folder)
            if record and not changed_since(record, tree):
                with suppress(FileNotFoundError):  # `gc` was quicker.
                    held = Held(folder)
                    os.utime(folder / _RECORD)
                    return held, record
        return None

    def new(self, key: str) -> Held:
        folder = self.folder / f"{key}-{secrets.token_hex(3)}"
        folder.mkdir(parents=True)
        return Held(folder)

    def trim(self, most_bytes: int) -> Iterator[str]:
        """Remove the longest unused until the rest fit, and say what went. One that is in use stays."""
        folders = [folder for folder in self.folder.glob("*-*") if folder.is_dir()]
        records = {folder: record for folder in folders if (record := _record(folder))}
        total = 0
        for folder in sorted(folders, key=_last_used, reverse=True):
            record = records.get(folder)
            size = record.size if record else 0
            if (record is None or total + max(size, 1) > most_bytes) and _remove_unless_held(folder):
                yield from [f"removed an environment of {record.repo} ({size / 2**20:,.0f} MB)"] if record else ()
            else:
                total += size
        for lock in self.folder.glob("*.lock"):
            if not any(self.folder.glob(f"{lock.stem}-*")):
                _remove_unless_held(lock)


def changed_since(record: Record, tree: Tree) -> bool:
    """Whether a file that the install read is another in this tree."""
    return any((it.id if (it := tree.entries.get(path)) else None) != blob for path, blob in record.read.items())


def _record(folder: Path) -> Record | None:
    try:
        return Record.model_validate_json((folder / _RECORD).read_bytes())
    except (OSError, ValueError):
        return None


def _last_used(folder: Path) -> float:
    try:
        return (folder / _RECORD).stat().st_mtime
    except OSError:
        return 0


def _remove_unless_held(path: Path) -> bool:
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        with suppress(FileNotFoundError, NotADirectoryError):
            (path / _RECORD).unlink()
        remove_tree(path)
    except BlockingIOError:
        return False
    finally:
        os.close(descriptor)
    return True


def _size(folder: Path) -> int:
    files = (Path(place, name) for place, _, names in os.walk(folder) for name in names)
    return sum(file.lstat().st_size for file in files)
