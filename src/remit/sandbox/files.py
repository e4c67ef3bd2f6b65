"""Host writes in folders where commands write too, and may have left links to lead the host astray."""

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL


def remove_tree(path: Path) -> None:
    """Delete `path`, whatever its depth and permissions. Links are deleted, never followed."""
    try:
        parent = os.open(path.parent, os.O_RDONLY | os.O_DIRECTORY)
    except FileNotFoundError:
        return
    try:
        while _mode(parent, path.name):
            with suppress(FileNotFoundError):  # `stop` and the run that it ends may both be clearing up
                _remove(parent, path.name)
    finally:
        os.close(parent)


def make_folder(root: Path, relative: PurePath) -> None:
    """Make a real folder at `root / relative`, in place of anything else on the way."""
    with _parent(root, relative) as parent:
        _make_folder(parent, relative.name)


def make_file(root: Path, relative: PurePath) -> None:
    """Make sure of a regular file at `root / relative`. One that is there keeps its content."""
    with _parent(root, relative) as parent:
        if not stat.S_ISREG(_mode(parent, relative.name)):
            _remove(parent, relative.name)
            os.close(os.open(relative.name, _NEW_FILE, 0o644, dir_fd=parent))


def make_link(root: Path, relative: PurePath, target: PurePath) -> None:
    with _parent(root, relative) as parent:
        _remove(parent, relative.name)
        os.symlink(target, relative.name, dir_fd=parent)


def write_file(root: Path, relative: PurePath, content: str | bytes) -> None:
    with _parent(root, relative) as parent:
        _remove(parent, relative.name)
        with os.fdopen(os.open(relative.name, _NEW_FILE, 0o644, dir_fd=parent), "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)


def remove(root: Path, relative: PurePath) -> None:
    with _parent(root, relative) as parent:
        _remove(parent, relative.name)


def move_into(root: Path, relative: PurePath, source: Path) -> None:
    with _parent(root, relative) as parent:
        _remove(parent, relative.name)
        try:
            os.rename(source, relative.name, dst_dir_fd=parent)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            shutil.move(source, root / relative)


@contextmanager
def _parent(root: Path, relative: PurePath) -> Iterator[int]:
    folder = _open_folder(None, str(root))
    try:
        for name in relative.parts[:-1]:
            _make_folder(folder, name)
            folder = _step(folder, name)
        yield folder
    finally:
        os.close(folder)


def _mode(parent: int, name: str) -> int:
    try:
        return os.lstat(name, dir_fd=parent).st_mode
    except FileNotFoundError:
        return 0


def _make_folder(parent: int, name: str) -> None:
    mode = _mode(parent, name)
    if mode and not stat.S_ISDIR(mode):
        os.unlink(name, dir_fd=parent)
    with suppress(FileExistsError):
        os.mkdir(name, dir_fd=parent)


def _open_folder(parent: int | None, name: str) -> int:
    """Open a folder for changes, undoing any `chmod` that would refuse them."""
    try:
        folder = os.open(name, _FOLDER, dir_fd=parent)
    except PermissionError:
        os.chmod(name, stat.S_IRWXU, dir_fd=parent)
        folder = os.open(name, _FOLDER, dir_fd=parent)
    mode = os.fstat(folder).st_mode
    if ~mode & stat.S_IRWXU:
        os.fchmod(folder, stat.S_IMODE(mode) | stat.S_IRWXU)
    return folder


def _step(folder: int, name: str) -> int:
    following = _open_folder(folder, name)
    os.close(folder)
    return following


def _remove(parent: int, name: str) -> None:
    mode = _mode(parent, name)
    if stat.S_ISDIR(mode):
        _remove_folder(parent, name)
    elif mode:
        os.unlink(name, dir_fd=parent)


def _remove_folder(parent: int, name: str) -> None:
    # No recursion and one open folder at a time: a command can nest deeper than either limit.
    folder = _open_folder(parent, name)
    try:
        trail = [(name, os.fstat(folder), _remove_files(folder))]
        while True:
            if subfolders := trail[-1][2]:
                child = subfolders.pop()
                folder = _step(folder, child)
                trail.append((child, os.fstat(folder), _remove_files(folder)))
                continue
            emptied = trail.pop()[0]
            if not trail:
                break
            folder = _step(folder, "..")
            if not os.path.samestat(os.fstat(folder), trail[-1][1]):
                raise OSError(errno.ESTALE, "a folder moved while it was being deleted", emptied)
            os.rmdir(emptied, dir_fd=folder)
    finally:
        os.close(folder)
    os.rmdir(name, dir_fd=parent)


def _remove_files(folder: int) -> list[str]:
    """Delete all but the subfolders, and return their names."""
    subfolders = []
    for entry in list(os.scandir(folder)):
        if entry.is_dir(follow_symlinks=False):
            subfolders.append(entry.name)
        else:
            os.unlink(entry.name, dir_fd=folder)
    return subfolders
