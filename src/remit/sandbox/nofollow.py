"""Reading and writing whole files in a tree whose folders a process may be swapping for links."""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_LARGEST = 100 * 1024 * 1024


@dataclass(frozen=True)
class File:
    mode: int
    """As git has it: 0o100644, 0o100755, or 0o120000 for a link."""
    content: bytes


def read(root: Path, path: str) -> File | None:
    """None unless a file or a link is there."""
    with suppress(OSError), _parent(root, path, create=False) as (folder, name):
        if stat.S_ISLNK(os.lstat(name, dir_fd=folder).st_mode):
            return File(stat.S_IFLNK, os.readlink(os.fsencode(name), dir_fd=folder))
        with os.fdopen(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb") as file:
            status = os.fstat(file.fileno())
            if stat.S_ISREG(status.st_mode) and status.st_size <= _LARGEST:
                return File(0o100755 if status.st_mode & stat.S_IXUSR else 0o100644, file.read(_LARGEST))
    return None


def write(root: Path, path: str, file: File | None) -> bool:
    """False if something that is not ours to remove is in the way."""
    with suppress(OSError), _parent(root, path, create=file is not None) as (folder, name):
        if file is None:
            os.unlink(name, dir_fd=folder)
            return True
        with suppress(OSError):
            os.rmdir(name, dir_fd=folder)
        draft = f".remit-{secrets.token_hex(8)}"
        if file.mode == stat.S_IFLNK:
            os.symlink(file.content, draft, dir_fd=folder)
        else:
            with os.fdopen(
                os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, file.mode & 0o777, dir_fd=folder), "wb"
            ) as out:
                out.write(file.content)
        try:
            os.rename(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
        except OSError:
            os.unlink(draft, dir_fd=folder)
            raise
        return True
    return False


@contextmanager
def _parent(root: Path, path: str, *, create: bool) -> Iterator[tuple[int, str]]:
    *folders, name = path.split("/")
    folder = os.open(root, _FOLDER)
    try:
        for child in folders:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(child, dir_fd=folder)
            folder, above = os.open(child, _FOLDER, dir_fd=folder), folder
            os.close(above)
        yield folder, name
    finally:
        os.close(folder)
