"""Resolves a model's path inside a root folder. Links are read and followed here, never by the kernel."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from remit.domain.errors import ToolError
from remit.sandbox import nofollow
from remit.workspace.files import names

_MAX_LINKS = 32
_MAX_STEPS = 128


@dataclass(frozen=True)
class Entry:
    """What a path leads to, with every link followed."""

    folder: int
    """A descriptor of the deepest existing folder on the path."""
    folders: tuple[str, ...]
    """The names from the root to that folder."""
    rest: tuple[str, ...]
    """The names below it: none for the folder itself, one for a file, one or more for a missing path."""
    status: os.stat_result | None
    """None if nothing is there."""

    @property
    def path(self) -> str:
        return "/".join(self.folders + self.rest) or "."

    @property
    def is_folder(self) -> bool:
        return not self.rest

    @property
    def is_file(self) -> bool:
        return self.status is not None and stat.S_ISREG(self.status.st_mode)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Opens the entry for reading, if it is still a regular file."""
        if self.is_file:
            with nofollow.open_file(self.folder, self.rest[0]) as file:
                if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                    yield file
                    return
        raise self.not_a_file()

    def not_a_file(self) -> ToolError:
        kind = "a folder" if self.is_folder else "a pipe, socket or device"
        return ToolError(f"{self.path} is {kind}, not a regular file. Name a file.")


@dataclass(frozen=True)
class Root:
    path: Path
    aliases: tuple[Path, ...]
    """The root's absolute paths, on the host and in the sandbox."""

    @contextmanager
    def resolve(self, path: str) -> Iterator[Entry]:
        """Yields the entry at a relative path."""
        folders: tuple[str, ...] = ()
        remaining = names.split(path)
        links_left = _MAX_LINKS
        for _ in range(_MAX_STEPS):
            with nofollow.walk(self.path, folders) as folder:
                if not remaining:
                    yield Entry(folder, folders, (), os.fstat(folder))
                    return
                name = remaining.pop(0)
                if name == "..":
                    if not folders:
                        raise _outside(path)
                    folders = folders[:-1]
                elif (status := nofollow.status(folder, name)) is None:
                    if ".." in remaining or len(remaining) >= _MAX_STEPS:
                        raise ToolError(f"{path} goes through a folder that does not exist. Name the real file.")
                    yield Entry(folder, folders, (name, *remaining), None)
                    return
                elif stat.S_ISDIR(status.st_mode):
                    folders += (name,)
                elif stat.S_ISLNK(status.st_mode):
                    if (links_left := links_left - 1) < 0:
                        raise ToolError(f"{path} leads into a loop of links. Name the real file.")
                    target = os.readlink(name, dir_fd=folder)
                    folders = () if target.startswith("/") else folders
                    remaining[:0] = self._split_link(target, path)
                elif remaining:
                    raise ToolError(f"{'/'.join((*folders, name))} is a file, so {path} cannot be inside it.")
                else:
                    yield Entry(folder, folders, (name,), status)
                    return
        raise ToolError(f"{path} is nested too deeply. Use a shorter path.")

    def relative(self, absolute: str) -> str | None:
        """An absolute path made relative to the root, or None if it is outside."""
        path = PurePosixPath(absolute)
        return next((str(path.relative_to(alias)) for alias in self.aliases if path.is_relative_to(alias)), None)

    def _split_link(self, target: str, path: str) -> list[str]:
        relative = self.relative(target) if target.startswith("/") else target
        if relative is None:
            raise _outside(path)
        return names.checked_names(relative, path)


def _outside(path: str) -> ToolError:
    return ToolError(f"{path} is reached through a link that leads out of the worktree. Name a file inside it.")
