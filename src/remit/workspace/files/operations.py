"""Read, write, edit, grep and glob, as the file tools offer them."""

import copy
import errno
import io
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Self

from remit.domain.conversation import Image
from remit.domain.errors import ToolError
from remit.domain.wording import bulleted, counted, listed
from remit.workspace.files import atomic, editing, names, notebook, reading
from remit.workspace.files.encoding import Encoding, encoding_of
from remit.workspace.files.resolve import Entry, Root
from remit.workspace.files.search import GrepOptions, NotInSandbox, Run, Search

Guard = Callable[[str, bytes | None, bytes], None]
"""Given the resolved path, the old content (None for a new file) and the new. Raises ToolError to refuse."""

_MAX_REFUSALS = 20


class Files:
    """The files of one worktree, for a model that may be hostile. Every refusal is a ToolError.

    `shown_at` is where the agent's shell sees the root. `outputs` is a folder of saved output, which
    may be read and grepped by absolute path. `run` runs searches in the agent's sandbox.
    """

    def __init__(
        self,
        root: Path,
        *,
        shown_at: Path | None = None,
        outputs: Path | None = None,
        run: Run,
        search_seconds: float = 30,
    ) -> None:
        self._root = Root(root.resolve(), (*_spellings(root), *_spellings(shown_at or root)))
        self._outputs = Root(outputs, _spellings(outputs)) if outputs else None
        self._search = Search(run, search_seconds)

    def also_shown_at(self, place: Path) -> Self:
        """The same files, for an agent whose shell works in a copy of them."""
        files = copy.copy(self)
        files._root = replace(self._root, aliases=(*_spellings(place), *self._root.aliases))
        return files

    def relative(self, path: str) -> str:
        """A path or a glob from the root, if it is an absolute one inside. Any other is unchanged."""
        return (path.startswith("/") and self._root.relative(path)) or path

    def read(self, path: str, offset: int | None = None, limit: int | None = None) -> str:
        """Numbered lines of a file, counted from 1, or the names in a folder."""
        if (offset is not None and offset < 0) or (limit is not None and limit < 1):
            raise ToolError("offset is a line's number and limit a number of lines. Both start at 1.")
        with self._resolve(path, or_output=True) as entry:
            if entry.status is None:
                raise reading.missing(entry, path)
            if entry.is_folder:
                return reading.listing(entry, path or ".")
            first, most = offset or 1, limit or reading.MAX_LINES
            if book := _notebook(entry):
                return f"{reading.excerpt(io.BytesIO(book.shown().encode()), path, first, most)}\n{notebook.NOTE}"
            with entry.open() as file:
                return reading.excerpt(file, path, first, most)

    def read_image(self, path: str) -> Image | None:
        """The image at the path, or None if it is missing or is not an image."""
        with self._resolve(path, or_output=True) as entry:
            if not entry.is_file:
                return None
            with entry.open() as file:
                return reading.image(file, path)

    def write(self, path: str, content: str, guard: Guard) -> str:
        """Create a file, or replace all of one in its own encoding, line ends and mode."""
        if path.endswith("/"):
            raise ToolError(f"{names.printable(path[:200])} names a folder. Name a file: its folders are made for it.")
        with self._resolve(path) as entry:
            if _notebook(entry):
                notebook.require_valid(content.encode(errors="replace"), entry.path)
            before = None if entry.status is None else _read_all(entry)
            if before is not None and (encoding := encoding_of(before)):
                encoding.check(content, entry.path)
                given = content.removeprefix("\ufeff") if encoding.bom else content
                text, report = editing.overwrite(encoding.decode(before), given, entry.path)
            else:
                encoding, text = Encoding(), content
                encoding.check(content, entry.path)
                verb = "Created" if before is None else "Overwrote the binary file"
                report = f"{verb} {entry.path} with {counted(len(editing.lines(content)), 'line')}."
            return _save(entry, before, encoding.encode(text), guard, report)

    def edit(self, path: str, old: str, new: str, replace_all: bool, guard: Guard) -> str:
        """Replace text that occurs once, or everywhere. No other byte changes."""
        with self._resolve(path) as entry:
            if entry.status is None:
                raise ToolError(f"{reading.missing(entry, path)} To create it, use write_file.")
            if book := _notebook(entry):
                Encoding().check(new, entry.path)
                after, report = book.edit(old, new, replace_all, entry.path)
                return _save(entry, book.json_text.encode(), after, guard, report)
            before, encoding = _read_text(entry, path)
            encoding.check(new, entry.path)
            text, report = editing.edit(encoding.decode(before), old, new, replace_all, entry.path)
            return _save(entry, before, encoding.encode(text), guard, report)

    def text(self, path: str) -> tuple[str, str]:
        """A text file's path with every link followed, and all of its text."""
        with self._resolve(path) as entry:
            data, encoding = _read_text(entry, path)
            return entry.path, encoding.decode(data)

    def rewrite(self, changes: Mapping[str, Callable[[str], str]], added: str, guard: Guard) -> None:
        """Applies each function to its file's text. `added` is the text that they insert. All files change, or none."""
        planned, refusals = [], []
        for path, change in changes.items():
            try:
                with self._resolve(path) as entry:
                    before, encoding = _read_text(entry, path)
                    encoding.check(added, entry.path)
                    after = _encoded(change(encoding.decode(before)), encoding, entry.path)
                    guard(entry.path, before, after)
                    planned.append((entry.path, before, after))
            except ToolError as error:
                refusals.append((path, str(error)))
        if refusals:
            reasons = [reason for _, reason in refusals[:_MAX_REFUSALS]]
            if rest := [path for path, _ in refusals[_MAX_REFUSALS:]]:
                reasons.append(f"Also refused: {listed(rest, 200)}")
            share = f"{len(refusals)} of {len(changes)}"
            raise ToolError(f"No file was changed, because {share} cannot be:\n{bulleted(reasons)}")
        with ExitStack() as undo:
            for path, before, after in planned:
                self._replace_if_unchanged(path, before, after)
                undo.callback(self._replace_if_unchanged, path, after, before)
            undo.pop_all()

    async def grep(self, pattern: str, path: str | None = None, options: GrepOptions | None = None) -> str:
        """Lines that match a regular expression, as path:number:text."""
        path, options = path or ".", options or GrepOptions()
        with self._resolve(path, or_output=True) as entry:
            if entry.status and not (entry.is_file or entry.is_folder):
                raise entry.not_a_file()
            is_output = self._outputs and self._outputs.relative(path)
            where = str(self._outputs.path / entry.path) if self._outputs and is_output else entry.path
            options = replace(options, glob=self._glob(options.glob) if options.glob and not entry.is_file else None)
            # Only the sandbox knows what exists: carried folders are mounted only there.
            return await self._search.grep(pattern, where, options)

    async def glob(self, pattern: str, path: str | None = None) -> str:
        """Files under a folder whose paths match a glob."""
        pattern, path = self._glob(pattern), path or "."
        with self._resolve(path) as entry:
            if entry.status and not entry.is_folder:
                raise ToolError(f"{path} is not a folder. Give the folder to look in, or leave path out.")
            return await self._search.glob(pattern, entry.path)

    def _glob(self, pattern: str) -> str:
        relative = self.relative(pattern)
        if relative.startswith("/"):
            raise self._absolute_path_error(pattern)
        names.split(relative)
        return pattern if relative == pattern else f"./{relative}"  # With a slash, it matches only from the root.

    def _replace_if_unchanged(self, path: str, expected: bytes, data: bytes) -> None:
        with self._resolve(path) as entry:
            # A link made since the guard ran would lead to a file that it has not checked.
            if entry.path != path or _read_all(entry) != expected:
                raise ToolError(f"{path} was changed by another process meanwhile. Try again when that has ended.")
            atomic.replace(entry, data)

    @contextmanager
    def _resolve(self, path: str, *, or_output: bool = False) -> Iterator[Entry]:
        """Yields the entry at a model's path. An OSError or NotInSandbox in the block becomes a ToolError."""
        root, relative = self._root, self.relative(path)
        if relative.startswith("/"):
            if not (or_output and self._outputs and (saved := self._outputs.relative(path))):
                raise self._absolute_path_error(path)
            root, relative = self._outputs, saved
        elif path.startswith("~/"):
            raise ToolError("The home folder is outside the worktree. Give a path relative to the worktree's root.")
        try:
            with root.resolve(relative) as entry:
                try:
                    yield entry
                except NotInSandbox:
                    unseen = ToolError(f"{path} cannot be seen from the sandbox. Use read_file.")
                    raise (unseen if entry.status else reading.missing(entry, path)) from None
        except OSError as error:
            raise _os_error(path, error) from error
        except UnicodeEncodeError as error:
            raise ToolError(f"This system's locale cannot encode {path}. Use the shell for it.") from error

    def _absolute_path_error(self, path: str) -> ToolError:
        path = names.printable(path[:1024])
        if self._outputs and self._outputs.relative(path):
            return ToolError(f"{path} is saved output. Only read_file and grep can be used on it.")
        return ToolError(f"{path} is outside the worktree. Give a path relative to the worktree's root.")


def _spellings(folder: Path) -> tuple[Path, Path]:
    return folder.absolute(), folder.resolve()


def _notebook(entry: Entry) -> notebook.Notebook | None:
    if notebook.is_named(entry.path) and entry.status and entry.status.st_size <= notebook.MAX_BYTES:
        return notebook.Notebook.parse(_read_all(entry, notebook.MAX_BYTES)) if entry.is_file else None
    return None


def _read_all(entry: Entry, most: int = editing.MAX_TEXT) -> bytes:
    with entry.open() as file:
        size = os.fstat(file.fileno()).st_size
        if size > most:
            raise ToolError(
                f"{entry.path} is over {most // 2**20} MB, too large for this tool. Change it with the shell."
            )
        data = file.read(size + 1)
    if len(data) > size:
        raise ToolError(f"{entry.path} is being written by another process. Try again when that has ended.")
    return data


def _read_text(entry: Entry, path: str) -> tuple[bytes, Encoding]:
    if entry.status is None:
        raise reading.missing(entry, path)
    data = _read_all(entry)
    if not (encoding := encoding_of(data)):
        raise ToolError(f"{entry.path} is a binary file, which cannot be edited as text. Use the shell.")
    return data, encoding


def _encoded(text: str, encoding: Encoding, path: str) -> bytes:
    try:
        return encoding.encode(text)
    except UnicodeEncodeError:
        raise ToolError(f"{path} is in {encoding}, which cannot hold the new text.") from None


def _save(entry: Entry, before: bytes | None, after: bytes, guard: Guard, report: str) -> str:
    guard(entry.path, before, after)
    if after == before:
        return f"{entry.path} already has this content. Nothing changed."
    atomic.replace(entry, after)
    return report


def _os_error(path: str, error: OSError) -> ToolError:
    if error.errno in (errno.ELOOP, errno.ENOTDIR, errno.ENOENT, errno.EINVAL):
        advice = "Another process may be changing it; try again."
    elif error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        advice = "Free some space, and try again."
    else:
        advice = "Look at it with ls -l in the shell."
    return ToolError(f"Cannot use {path}: {error.strerror}. Nothing was changed. {advice}")
