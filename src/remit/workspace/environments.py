"""The store of installed environments, by key. The least recently used go when it is full."""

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
from remit.git.locking import heartbeat_lock
from remit.sandbox import remove_tree

_RECORD = "environment.json"
_LOCK_SECONDS = 60


class InstallRecord(Frozen):
    """What an install made. It is written last, so a folder without one is an interrupted install."""

    repo: str = ""
    root: str = ""
    """Where the install saw the tree."""
    views: tuple[str, ...] = ()
    """Folders of dependencies, which sandboxes show as views."""
    copies: tuple[str, ...] = ()
    """The other files that it made, which are copied into each checkout."""
    read: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)
    """The blob id of each file that the install read, besides those in the key."""
    unfinished: tuple[int, ...] = ()
    """The parts whose install stopped at an error in the project's own code."""
    generating: tuple[int, ...] = ()
    """The parts whose install turned out to build something from the source."""
    failures: dict[int, str] = {}  # noqa: RUF012
    """The error message of each part whose install failed."""
    rewritten: tuple[str, ...] = ()
    """Manifests and lock files that the install changed."""
    size: int = 0


class LockedFolder:
    """An environment's folder, locked against removal while this object lives."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        weakref.finalize(self, os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_SH)

    def save(self, record: InstallRecord) -> None:
        files = (Path(place, name) for place, _, names in os.walk(self.folder) for name in names)
        size = sum(file.lstat().st_size for file in files)
        draft = self.folder / "draft.json"
        draft.write_text(record.model_copy(update={"size": size}).model_dump_json())
        draft.rename(self.folder / _RECORD)


@dataclass(frozen=True)
class EnvironmentStore:
    folder: Path

    def installing(self, key: str) -> AbstractAsyncContextManager[None]:
        """Lock a key, so that tickets that start together share one install."""
        self.folder.mkdir(parents=True, exist_ok=True)
        return heartbeat_lock(self.folder / f"{key}.lock", _LOCK_SECONDS)

    def find(self, key: str, tree: Tree) -> tuple[LockedFolder, InstallRecord] | None:
        for folder in self.folder.glob(f"{key}-*"):
            record = _record(folder)
            if record and not changed_since(record, tree):
                with suppress(FileNotFoundError):  # `gc` has just removed it.
                    locked = LockedFolder(folder)
                    os.utime(folder / _RECORD)
                    return locked, record
        return None

    def new(self, key: str) -> LockedFolder:
        folder = self.folder / f"{key}-{secrets.token_hex(3)}"
        folder.mkdir(parents=True)
        return LockedFolder(folder)

    def trim(self, max_bytes: int) -> Iterator[str]:
        """Remove the least recently used until the rest fit, and yield a line for each. One in use stays."""
        folders = [folder for folder in self.folder.glob("*-*") if folder.is_dir()]
        total = 0
        for folder in sorted(folders, key=_last_used, reverse=True):
            record = _record(folder)
            size = record.size if record else 0
            if (record is None or total + max(size, 1) > max_bytes) and _remove_unless_locked(folder):
                yield from [f"removed an environment of {record.repo} ({size / 2**20:,.0f} MB)"] if record else ()
            else:
                total += size
        for lock in self.folder.glob("*.lock"):
            if not any(self.folder.glob(f"{lock.stem}-*")):
                _remove_unless_locked(lock)


def changed_since(record: InstallRecord, tree: Tree) -> bool:
    """Whether any file that the install read differs in this tree."""
    return any((entry.id if (entry := tree.entries.get(path)) else None) != blob for path, blob in record.read.items())


def _record(folder: Path) -> InstallRecord | None:
    try:
        return InstallRecord.model_validate_json((folder / _RECORD).read_bytes())
    except (OSError, ValueError):
        return None


def _last_used(folder: Path) -> float:
    try:
        return (folder / _RECORD).stat().st_mtime
    except OSError:
        return 0


def _remove_unless_locked(path: Path) -> bool:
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
