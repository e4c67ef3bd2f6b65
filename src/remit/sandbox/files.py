"""Writes by the host in folders that commands also write to. Whatever a command left in the way is removed."""

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath

from remit.sandbox import nofollow


def remove_tree(path: Path) -> None:
    """Deletes `path`, whatever its depth and permissions. Links are deleted, never followed."""
    try:
        parent = os.open(path.parent, os.O_RDONLY | os.O_DIRECTORY)
    except FileNotFoundError:
        return
    try:
        while _mode(parent, path.name):
            with suppress(FileNotFoundError):  # `stop` and the run that it ends may both be cleaning up.
                _remove(parent, path.name)
    finally:
        os.close(parent)


def make_folder(root: Path, relative: PurePath) -> None:
    """Ensures a real folder at `root / relative`."""
    with nofollow.walk(root, relative.parts[:-1], _force_open) as parent:
        _make_folder(parent, relative.name)


def make_file(root: Path, relative: PurePath) -> None:
    """Ensures a regular file at `root / relative`. An existing one keeps its content."""
    with nofollow.walk(root, relative.parts[:-1], _force_open) as parent:
        if not stat.S_ISREG(_mode(parent, relative.name)):
            write_file(root, relative, b"")


def make_link(root: Path, relative: PurePath, target: PurePath) -> None:
    with _cleared(root, relative) as parent:
        os.symlink(target, relative.name, dir_fd=parent)


def write_file(root: Path, relative: PurePath, content: str | bytes) -> None:
    with _cleared(root, relative) as parent, nofollow.create_file(parent, relative.name, 0o644) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def remove(root: Path, relative: PurePath) -> None:
    with nofollow.walk(root, relative.parts[:-1], _force_open) as parent:
        _remove(parent, relative.name)


def move_into(root: Path, relative: PurePath, source: Path) -> None:
    with _cleared(root, relative) as parent:
        try:
            os.rename(source, relative.name, dst_dir_fd=parent)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            shutil.move(source, root / relative)


@contextmanager
def _cleared(root: Path, relative: PurePath) -> Iterator[int]:
    """Deletes whatever is at `root / relative`, and yields a descriptor of its folder."""
    with nofollow.walk(root, relative.parts[:-1], _force_open) as parent:
        _remove(parent, relative.name)
        yield parent


def _mode(parent: int, name: str) -> int:
    return status.st_mode if (status := nofollow.status(parent, name)) else 0


def _make_folder(parent: int, name: str) -> None:
    mode = _mode(parent, name)
    if mode and not stat.S_ISDIR(mode):
        os.unlink(name, dir_fd=parent)
    with suppress(FileExistsError):
        os.mkdir(name, dir_fd=parent)


def _force_open(parent: int | None, name: str) -> int:
    if parent is not None:
        _make_folder(parent, name)
    return _open_writable(parent, name)


def _open_writable(parent: int | None, name: str) -> int:
    """Opens a folder, undoing any `chmod` that would stop changes in it."""
    try:
        folder = nofollow.open_folder(parent, name)
    except PermissionError:
        os.chmod(name, stat.S_IRWXU, dir_fd=parent)
        folder = nofollow.open_folder(parent, name)
    mode = os.fstat(folder).st_mode
    if ~mode & stat.S_IRWXU:
        os.fchmod(folder, stat.S_IMODE(mode) | stat.S_IRWXU)
    return folder


def _remove(parent: int, name: str) -> None:
    mode = _mode(parent, name)
    if stat.S_ISDIR(mode):
        _remove_folder(parent, name)
    elif mode:
        os.unlink(name, dir_fd=parent)


def _remove_folder(parent: int, name: str) -> None:
    # No recursion, and one open folder at a time: a command can nest folders deeper than either limit.
    folder = _open_writable(parent, name)
    try:
        stack = [(name, os.fstat(folder), _remove_files(folder))]
        while (subfolders := stack[-1][2]) or len(stack) > 1:
            step = subfolders.pop() if subfolders else ".."
            previous, folder = folder, _open_writable(folder, step)
            os.close(previous)
            if step != "..":
                stack.append((step, os.fstat(folder), _remove_files(folder)))
                continue
            emptied = stack.pop()[0]
            if not os.path.samestat(os.fstat(folder), stack[-1][1]):
                raise OSError(errno.ESTALE, "a folder moved while it was being deleted", emptied)
            os.rmdir(emptied, dir_fd=folder)
    finally:
        os.close(folder)
    os.rmdir(name, dir_fd=parent)


def _remove_files(folder: int) -> list[str]:
    """Deletes everything but the subfolders, and returns their names."""
    subfolders = []
    for entry in list(os.scandir(folder)):
        if entry.is_dir(follow_symlinks=False):
            subfolders.append(entry.name)
        else:
            os.unlink(entry.name, dir_fd=folder)
    return subfolders
