"""A diff's hunks: numbering them, showing each inside its function, and undoing some."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from remit.domain.wording import printable
from remit.git.trees import Trees

_HEADER = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@.*\n", re.MULTILINE)
_FUNCTION_LINES = 150  # shown on each side of a hunk, at most


@dataclass(frozen=True)
class Hunk:
    path: str
    """As `printable` gives it."""
    number: int
    """From 1, in its file."""
    old: range
    new: range
    """The lines that it covers, counted from 0."""
    body: str
    old_lines: Sequence[bytes] = ()

    @property
    def label(self) -> str:
        return f"{self.path}#{self.number}"

    def __str__(self) -> str:
        old, new = (f"{lines.start + bool(lines)},{len(lines)}" for lines in (self.old, self.new))
        return f"@@ -{old} +{new} @@ {self.label}\n{self.body}"


@dataclass(frozen=True)
class _FileDiff:
    header: str
    old_path: str
    path: str
    hunks: Sequence[Hunk]


async def hunks(trees: Trees, base: str, tree: str, context: int = 3) -> dict[str, list[Hunk]]:
    """The hunks of each text file that `tree` has, by its path there. A renamed file has only those of its edits."""
    changes = {printable(change.path): change for change in await trees.changes(base, tree)}
    found = {}
    for file in _parse(await trees.diff(base, tree, context)):
        if file.hunks and (change := changes.get(file.path)) and change.new and change.new.is_file:
            old = _lines(trees.content(changes.get(file.old_path, change).old) or b"")
            found[change.path] = [replace(hunk, old_lines=old[hunk.old.start : hunk.old.stop]) for hunk in file.hunks]
    return found


def without(content: bytes, undone: Iterable[Hunk]) -> bytes:
    """The new content of a file, with some of its hunks undone."""
    lines = _lines(content)
    for hunk in sorted(undone, key=lambda hunk: -hunk.number):
        lines[hunk.new.start : hunk.new.stop] = hunk.old_lines
    return b"".join(lines)


def single_hunk_patches(patch: bytes) -> dict[str, list[bytes]]:
    """By path, a patch for each hunk."""
    found = {}
    for part in filter(None, re.split(rb"(?m)^(?=diff --git )", patch)):
        header, *bodies = re.split(rb"(?m)^(?=@@ -)", part)
        found[_path(header.decode(errors="replace"), "+++ ")] = [header + body for body in bodies]
    return found


def labelled(diff: str, by_function: str = "") -> list[str]:
    """Each file's diff, with a label on each hunk. With the same diff `by_function`, hunks show their functions."""
    around = {file.path: dict(_unchanged_lines(file.hunks)) for file in _parse(by_function)}
    return [file.header + "".join(map(str, _widened(file.hunks, around.get(file.path, {})))) for file in _parse(diff)]


def _widened(hunks: Sequence[Hunk], around: Mapping[int, str]) -> Iterator[Hunk]:
    """Hunks in one function stay apart, so that each keeps its label."""
    shown_to = 0
    for hunk, following in zip(hunks, [*hunks[1:], None], strict=False):
        start, stop = hunk.new.start, hunk.new.stop
        limit = stop + _FUNCTION_LINES if following is None else min(stop + _FUNCTION_LINES, following.new.start)
        while start > max(shown_to, hunk.new.start - _FUNCTION_LINES) and start - 1 in around:
            start -= 1
        while stop < limit and stop in around:
            stop += 1
        before, after = range(start, hunk.new.start), range(hunk.new.stop, stop)
        body = "".join([*map(around.__getitem__, before), hunk.body, *map(around.__getitem__, after)])
        old = range(hunk.old.start - len(before), hunk.old.stop + len(after))
        yield replace(hunk, old=old, new=range(start, stop), body=body)
        shown_to = stop


def _unchanged_lines(hunks: Sequence[Hunk]) -> Iterator[tuple[int, str]]:
    for hunk in hunks:
        kept = (line for line in hunk.body.split("\n") if line.startswith((" ", "+")))
        yield from ((number, line + "\n") for number, line in enumerate(kept, hunk.new.start) if line[0] == " ")


def _parse(diff: str) -> Iterator[_FileDiff]:
    for text in filter(None, re.split(r"(?m)^(?=diff --git )", diff)):
        header, *parts = _HEADER.split(text)
        old_path, new_path = _path(header, "--- "), _path(header, "+++ ")
        found = [
            Hunk(
                new_path or old_path,
                at // 5 + 1,
                _range(*parts[at : at + 2]),
                _range(*parts[at + 2 : at + 4]),
                parts[at + 4],
            )
            for at in range(0, len(parts), 5)
        ]
        yield _FileDiff(header, old_path, new_path or old_path, found)


def _range(start: str, count: str | None) -> range:
    length = int(count or 1)
    first = int(start) - bool(length)  # An empty side is given by the line before it.
    return range(first, first + length)


def _path(header: str, prefix: str) -> str:
    name = next((line for line in header.split("\n") if line.startswith(prefix)), "")[4:].removesuffix("\t")
    if name.startswith('"'):
        name = codecs.escape_decode(name[1:-1].encode())[0].decode(errors="replace")
    return "" if name == "/dev/null" else printable(name[2:])


def _lines(content: bytes) -> list[bytes]:
    """Split as git does, at line feeds alone."""
    return io.BytesIO(content).readlines()
