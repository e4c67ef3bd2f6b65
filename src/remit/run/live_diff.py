"""The diff of a worktree while agents are changing it. It is for watching, and is never evidence.

The host reads the files itself. So no filter runs, and no half-written file gets into the user's object store.
"""

import asyncio
import os
from collections.abc import Iterable
from difflib import unified_diff

from remit.domain import events
from remit.domain.secrets import redacted
from remit.domain.wording import printable, visible
from remit.git import Repository, Worktree
from remit.git.trees import Entry
from remit.sandbox import nofollow
from remit.store import Journal
from remit.store.outputs import LiveDiff

_MAX_FILES = 200
_MAX_FILE_BYTES = 300_000
_MAX_CHARACTERS = 200_000


class LiveDiffWriter:
    def __init__(self, journal: Journal, repo: Repository, worktree: Worktree) -> None:
        self._journal = journal
        self._trees = repo.trees
        self._worktree = worktree
        self._diffs: dict[str, tuple[object, str | None]] = {}
        self._written: object = None

    async def write(self, base: str, paths: Iterable[str]) -> None:
        """Replaces the ticket's live diff, if it has changed or the work has been saved since."""
        seq, kept = len(self._journal.events), len(self._journal.all(events.Kept))
        entries = (await self._trees.list(base)).entries
        old = {path: entries.get(path) for path in sorted(paths) if not path.endswith("/")}
        patch, left_out = await asyncio.to_thread(self._patch, old)
        if (patch, left_out, kept) != self._written:
            ticket = self._journal.confirm()
            self._journal.store.outputs(ticket.id).set_live_diff(LiveDiff(seq=seq, patch=patch, left_out=left_out))
            self._written = patch, left_out, kept

    def _patch(self, old: dict[str, Entry | None]) -> tuple[str, int]:
        """Returns whole files alone, and how many did not fit."""
        parts: list[str] = []
        room, earlier, self._diffs = _MAX_CHARACTERS, self._diffs, {}
        for path, entry in list(old.items())[:_MAX_FILES]:
            if room <= 0:
                break
            new = nofollow.read(self._worktree.tree, path, _MAX_FILE_BYTES)
            is_unread = new is None and os.path.lexists(self._worktree.tree / path)
            version = entry, new and hash(new.content), is_unread
            known, diff = earlier.get(path, (None, None))
            if known != version:
                diff = None if is_unread else _diff(path, self._trees.content(entry), new.content if new else None)
            self._diffs[path] = version, diff
            if diff is not None:
                room -= len(diff)
                parts += [diff] if room >= 0 else []
        return "".join(parts), len(old) - len(parts)


def _diff(path: str, old: bytes | None, new: bytes | None) -> str | None:
    """Returns a redacted diff in git's format, or None if the file is too large."""
    if old == new:
        return ""
    name = visible(path)
    header = f"diff --git a/{name} b/{name}\n" + "new file\n" * (old is None) + "deleted file\n" * (new is None)
    if len(old or b"") > _MAX_FILE_BYTES:
        return None
    if b"\0" in (old or b"") + (new or b""):
        return f"{header}Binary files differ\n"
    lines = list(unified_diff(_lines(old), _lines(new), lineterm=""))[2:]
    diff = header + "".join(f"{line}\n" for line in lines)
    return redacted(diff) if len(diff) <= _MAX_CHARACTERS // 2 else None


def _lines(content: bytes | None) -> list[str]:
    """Splits where git does, so that the numbers are the gate's."""
    return printable(content.decode(errors="replace")).removesuffix("\n").split("\n") if content else []
