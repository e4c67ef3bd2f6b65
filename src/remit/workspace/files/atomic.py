"""Replaces a file completely or not at all."""

import os
from contextlib import ExitStack, suppress

from remit.domain.errors import ToolError
from remit.sandbox import nofollow
from remit.workspace.files.resolve import Entry


def replace(entry: Entry, data: bytes) -> None:
    """Writes beside the file and renames, so a full disk loses nothing and other hard links keep their content."""
    *missing, name = entry.rest
    with ExitStack() as opened, ExitStack() as undo:
        folder = entry.folder
        for child in missing:
            with suppress(FileExistsError):
                os.mkdir(child, dir_fd=folder)
                undo.callback(_remove_if_empty, folder, child)
            folder = nofollow.open_folder(folder, child)
            opened.callback(os.close, folder)

        with nofollow.replacing(folder, name) as temporary, nofollow.create_file(folder, temporary, 0o666) as file:
            if entry.status:
                # Set-id bits are dropped, as the kernel drops them when a file is written.
                os.fchmod(file.fileno(), entry.status.st_mode & 0o777)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
            if _version(nofollow.status(folder, name)) != _version(entry.status):
                raise ToolError(f"{entry.path} was changed by another process, so nothing was written. Read it again.")
        undo.pop_all()


def _version(status: os.stat_result | None) -> tuple[int, int, int] | None:
    return None if status is None else (status.st_ino, status.st_size, status.st_mtime_ns)


def _remove_if_empty(parent: int, name: str) -> None:
    with suppress(OSError):
        os.rmdir(name, dir_fd=parent)
