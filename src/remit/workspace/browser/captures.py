"""Collects screenshots and video from a folder that untrusted code can write to."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from remit.domain.wording import headline, printable
from remit.sandbox import nofollow
from remit.workspace import media

_SUFFIXES = {"image/png": ".png", "image/jpeg": ".jpg", "video/webm": ".webm", "video/mp4": ".mp4"}
_MAX_COUNT = {"image": 20, "video": 2}
_MAX_MEGABYTES = {"image": 5, "video": 50}
_MAX_SCANNED = 200


@dataclass(frozen=True)
class Capture:
    name: str
    """Only safe characters, with the suffix that matches the content."""
    media_type: str
    content: bytes


def collect(folder: Path) -> tuple[list[Capture], list[str]]:
    """The captures, oldest first, and why each other file was left out."""
    captures: list[Capture] = []
    skipped = []
    for _, name in sorted(_files(folder)):
        found = _to_capture(folder, name, captures)
        if isinstance(found, Capture):
            captures.append(found)
        else:
            skipped.append(f"{headline(printable(name), 60)} ({found})")
    return captures, skipped


def _files(folder: Path) -> Iterator[tuple[int, str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in islice(entries, _MAX_SCANNED):
            if not entry.name.startswith("."):
                yield entry.stat(follow_symlinks=False).st_mtime_ns, entry.name


def _to_capture(folder: Path, name: str, taken: list[Capture]) -> Capture | str:
    file = nofollow.read(folder, name)
    if file is None or stat.S_ISLNK(file.mode):
        return "not a plain file, or far too large"
    media_type = media.type_of(file.content)
    if media_type not in _SUFFIXES:
        return "not PNG, JPEG, WebM or MP4"
    kind = media_type.partition("/")[0]
    if len(file.content) > _MAX_MEGABYTES[kind] * 2**20:
        return f"larger than {_MAX_MEGABYTES[kind]} MB"
    if sum(capture.media_type.startswith(kind) for capture in taken) >= _MAX_COUNT[kind]:
        return f"more than {_MAX_COUNT[kind]} {kind}s"
    stem = re.sub(r"[^\w-]+", "-", Path(name).stem).strip("-")[:60] or kind
    while any(capture.name == stem + _SUFFIXES[media_type] for capture in taken):
        stem += "_"
    return Capture(stem + _SUFFIXES[media_type], media_type, file.content)
