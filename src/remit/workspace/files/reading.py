"""Shows a file or a folder to a model, with bounded output and memory."""

import codecs
import difflib
import os
from base64 import b64encode
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO

from remit.domain.conversation import Image
from remit.domain.errors import ToolError
from remit.domain.wording import counted
from remit.workspace import media
from remit.workspace.files import names
from remit.workspace.files.editing import MAX_TEXT
from remit.workspace.files.encoding import Encoding, encoding_of, replace_invalid
from remit.workspace.files.resolve import Entry

MAX_LINES = 2_000
MAX_LINE = 2_000
MAX_CHARACTERS = 24_000
MAX_IMAGE_BYTES = 3_500_000
_MAX_LISTED = 200
_MAX_ENTRIES = 20_000
_MAX_SCANNED = 512 * 1024 * 1024
_CHUNK = 64 * 1024


def excerpt(file: BinaryIO, path: str, offset: int, limit: int) -> str:
    """Numbered lines from `offset` on, and how to read further."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    encoding = _encoding(file)
    if encoding is None:
        raise ToolError(f"{path} is a binary file of {size:,} bytes. Inspect it in the shell, with file or od.")
    shown: list[str] = []
    space_left, notes = MAX_CHARACTERS, []
    for number, line in _numbered(_chunks(file, encoding, path), offset):
        row = f"{number:6}\t{line}"
        space_left -= len(row) + 1
        if space_left < 0 or len(shown) == min(limit, MAX_LINES):
            notes.append(f"[Lines {offset}-{number - 1}; the file has {size:,} bytes. Read on with offset={number}.]")
            break
        shown.append(row)
    if encoding.codec != "utf_8":
        notes.append(f"[The file is in {encoding}. Edits keep that.]")
    return "\n".join(shown + notes) if shown else f"{path} is empty."


def image(file: BinaryIO, path: str) -> Image | None:
    head = file.read(12)
    media_type = media.type_of(head)
    if not media_type.startswith("image/"):
        return None
    data = head + file.read(MAX_IMAGE_BYTES)
    if len(data) > MAX_IMAGE_BYTES:
        raise ToolError(f"{path} is an image of over 3.5 MB. Make a smaller copy, and read that.")
    return Image(media_type=media_type, base64=b64encode(data).decode())


def listing(entry: Entry, path: str) -> str:
    entries = _entries(entry.folder)
    if not entries:
        return f"{path} is an empty folder."
    rows = "\n".join(entries[:_MAX_LISTED])[:MAX_CHARACTERS]
    more = "\n[There are more. Use glob to find one.]" if rows.count("\n") + 1 < len(entries) else ""
    return f"{path} is a folder, which holds:\n{rows}{more}"


def missing(entry: Entry, path: str) -> ToolError:
    """The error for a path that does not exist, with similar paths that do."""
    wanted, *rest = entry.rest
    entries = {name.rstrip("/") for name in _entries(entry.folder) if name.endswith("/") or not rest}
    similarity = {name: difflib.SequenceMatcher(None, wanted.lower(), name.lower()) for name in sorted(entries)}
    likely = sorted(similarity, key=lambda name: -similarity[name].quick_ratio())[:20]
    near = [
        name for name in sorted(likely, key=lambda name: -similarity[name].ratio()) if similarity[name].ratio() >= 0.7
    ]
    guesses = ["/".join((*entry.folders, name, *rest)) for name in near[:3]]
    advice = f"Did you mean {' or '.join(guesses)}?" if guesses else "Use glob to find it."
    return ToolError(f"{path} does not exist. {advice}")


def _entries(folder: int) -> list[str]:
    with os.scandir(folder) as scan:
        return sorted(
            names.printable(entry.name) + ("/" if entry.is_dir(follow_symlinks=False) else "")
            for entry in islice(scan, _MAX_ENTRIES)
            if not names.is_git(entry.name)
        )


def _encoding(file: BinaryIO) -> Encoding | None:
    """Uses the whole of a file that is small enough to edit, so that reads and edits agree."""
    head = file.read(MAX_TEXT)
    if file.read(1) and b"\0" not in head:
        # A character cut in half would look like a stray byte.
        head = head[: head.rfind(b"\n") + 1] or head
    return encoding_of(head)


def _chunks(file: BinaryIO, encoding: Encoding, path: str) -> Iterator[str]:
    file.seek(len(encoding.bom))
    decoder = codecs.getincrementaldecoder(encoding.codec)("replace")
    for _ in range(_MAX_SCANNED // _CHUNK):
        data = file.read(_CHUNK)
        yield decoder.decode(data, final=not data)
        if not data:
            return
    raise ToolError(f"That part of {path} is too far in for this tool. Use tail or sed in the shell.")


def _numbered(chunks: Iterator[str], offset: int) -> Iterator[tuple[int, str]]:
    """The lines from `offset` on. No more of a line is ever held than will be shown."""
    number, start, length = 1, "", 0
    for chunk in chunks:
        if number + (ends := chunk.count("\n")) < offset:
            number += ends
            length = len(chunk) - chunk.rfind("\n") - 1 if chunk else length
            continue
        *ended, tail = chunk.split("\n")
        for piece in ended:
            if number >= offset:
                yield number, _clipped(start + piece, length + len(piece))
            number, start, length = number + 1, "", 0
        start, length = (start + tail)[: MAX_LINE + 1], length + len(tail)
    if length and number >= offset:
        yield number, _clipped(start, length)
    elif offset > max(total := number - (not length), 1):
        raise ToolError(f"offset {offset} is past the end: the file has {counted(total, 'line')}.")


def _clipped(start: str, length: int) -> str:
    line = replace_invalid(start.removesuffix("\r")[:MAX_LINE])
    if length - start.endswith("\r") > MAX_LINE:
        return f"{line} [… cut: the line has {length:,} characters. Use the shell for the rest.]"
    return line
