"""File access that follows no link, for folders that an untrusted process may be changing.

That process can swap any folder for a link at any moment, so a path is never given to the kernel whole.
`walk` opens one name at a time, relative to the descriptor of the folder before it.
"""

import os
import secrets
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

_MAX_BYTES = 100 * 1024 * 1024


@dataclass(frozen=True)
class File:
    mode: int
    """As in git: 0o100644, 0o100755, or 0o120000 for a link."""
    content: bytes


def open_folder(parent: int | None, name: str) -> int:
    return os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)


def make_and_open_folder(parent: int | None, name: str) -> int:
    if parent is not None:
        with suppress(FileExistsError):
            os.mkdir(name, dir_fd=parent)
    return open_folder(parent, name)


@contextmanager
def walk(root: Path, names: Iterable[str], enter: Callable[[int | None, str], int] = open_folder) -> Iterator[int]:
    """Yields a descriptor of the folder at `root/names`. `enter` opens each folder, the root with no parent."""
    folder = enter(None, str(root))
    try:
        for name in names:
            parent, folder = folder, enter(folder, name)
            os.close(parent)
        yield folder
    finally:
        os.close(folder)


def status(folder: int, name: str) -> os.stat_result | None:
    """The status of an entry itself, not of what it links to. None if there is no such entry."""
    try:
        return os.lstat(name, dir_fd=folder)
    except FileNotFoundError:
        return None


def open_file(folder: int, name: str) -> BinaryIO:
    """Opens an entry for reading. It may have become a named pipe, so this never waits for a writer."""
    extra = os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
    return open(name, "rb", opener=lambda path, flags: os.open(path, flags | extra, dir_fd=folder))


def create_file(folder: int, name: str, mode: int) -> BinaryIO:
    """Opens a new file for writing, and fails if anything has that name."""
    return os.fdopen(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode, dir_fd=folder), "wb")


@contextmanager
def replacing(folder: int, name: str) -> Iterator[str]:
    """Yields a temporary name to create. It is renamed to `name` if the block succeeds, and deleted if not."""
    temporary = f".remit-{secrets.token_hex(8)}"
    try:
        yield temporary
        os.rename(temporary, name, src_dir_fd=folder, dst_dir_fd=folder)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary, dir_fd=folder)
        raise


def read(root: Path, path: str, most: int = _MAX_BYTES) -> File | None:
    """The file or link at the path. None for anything else, and for a file over `most` bytes."""
    *folders, name = path.split("/")
    with suppress(OSError), walk(root, folders) as folder:
        if stat.S_ISLNK(os.lstat(name, dir_fd=folder).st_mode):
            return File(stat.S_IFLNK, os.readlink(os.fsencode(name), dir_fd=folder))
        with open_file(folder, name) as file:
            opened = os.fstat(file.fileno())
            if stat.S_ISREG(opened.st_mode) and opened.st_size <= most:
                return File(0o100755 if opened.st_mode & stat.S_IXUSR else 0o100644, file.read(most))
    return None


def write(root: Path, path: str, file: File | None) -> bool:
    """Replaces the file at the path, or deletes it for None. Returns False if something is in the way."""
    *folders, name = path.split("/")
    with suppress(OSError), walk(root, folders, make_and_open_folder if file else open_folder) as folder:
        if file is None:
            os.unlink(name, dir_fd=folder)
            return True
        with suppress(OSError):
            os.rmdir(name, dir_fd=folder)
        with replacing(folder, name) as temporary:
            if file.mode == stat.S_IFLNK:
                os.symlink(file.content, temporary, dir_fd=folder)
            else:
                with create_file(folder, temporary, file.mode & 0o777) as output:
                    output.write(file.content)
        return True
    return False
