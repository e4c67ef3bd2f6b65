"""Finds the moves in a change, with or without edits.

git's own detection pairs files that share only a licence or are empty, and misses a small file with one line changed.
"""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

from remit.gate.contents import Contents
from remit.git import Change, Entry, Repository

_MOST_BYTES = 2**20  # A larger file counts as moved only if it is unchanged.
_COMMON = 50  # A line that arrives in more files than this says nothing.
_COMMENT = re.compile(r"$|#(?![a-z])|//|/?\*|--|;|<!--")
_SIMILAR = 0.5
_SAME_NAME, _SAME_FATE = 0.25, 0.3

Pair = tuple[Change, Change]


async def moves(repo: Repository, changes: Sequence[Change], refused: Collection[Change]) -> list[Pair]:
    """Pairs each deletion with the file that its content went to. In doubt, it is one that shares its fate."""
    deleted = [change for change in changes if not change.new]
    written = [change for change in changes if change.new]
    if not (deleted and written and refused):
        return []
    contents = await Contents.of(repo, changes)
    scores = await _similarities(contents, deleted, written)

    def rank(pair: Pair) -> float:
        return (
            scores[pair] + _SAME_NAME * _same_name(*pair) + _SAME_FATE * ((pair[0] in refused) == (pair[1] in refused))
        )

    pairs: list[Pair] = []
    taken: set[Change] = set()
    for pair in sorted(scores, key=rank, reverse=True):
        if taken.isdisjoint(pair):
            taken.update(pair)
            pairs.append(pair)

    # An empty file has nothing to be known by, and moves only with its folder.
    folders = {(posixpath.dirname(source.path), posixpath.dirname(to.path)) for source, to in pairs}
    added = {change.path: change for change in written if not change.old and change not in taken}
    for source in (change for change in deleted if not contents.size(change.old)):
        folder, name = posixpath.split(source.path)
        places = sorted(posixpath.join(to, name) for start, to in folders if start == folder)
        pairs += [(source, added[path]) for path in places if path in added][:1]
    return pairs


async def _similarities(contents: Contents, deleted: Sequence[Change], written: Sequence[Change]) -> dict[Pair, float]:
    before = await _lines(contents, {change.path: change.old for change in (*deleted, *written)})
    after = await _lines(contents, {change.path: change.new for change in written})
    arrived = {change: after[change.path] - before[change.path] for change in written}
    sizes = {change: sum(map(len, lines)) for change, lines in arrived.items()}
    by_line, by_id, by_name = defaultdict(list), defaultdict(list), defaultdict(list)
    for change, lines in arrived.items():
        by_id[change.new and change.new.id].append(change)
        by_name[posixpath.basename(change.path)].append(change)
        for line in lines:
            by_line[line].append(change)

    scores: dict[Pair, float] = {}
    for source in deleted:
        lines, shared = before[source.path], Counter[Change]()
        for line in lines:
            shared.update(dict.fromkeys(by_line[line] if len(by_line[line]) <= _COMMON else (), len(line)))
        size = sum(map(len, lines))
        # A file may have moved into a larger one, unless it is so short that any file could hold its lines.
        found = {to: common / (size if common > 100 else max(size, sizes[to])) for to, common in shared.items()}
        for to in by_name[posixpath.basename(source.path)][:_COMMON]:
            found[to] = max(found.get(to, 0), 0 if to.old else _shared_words(lines, arrived[to]))
        if source.old and (contents.size(source.old) or source.old.is_submodule):
            found |= dict.fromkeys(by_id[source.old.id], 1)
        scores |= {(source, to): score for to, score in found.items() if score >= _SIMILAR}
    return scores


async def _lines(contents: Contents, files: Mapping[str, Entry | None]) -> dict[str, set[str]]:
    """Each file's lines, without the comment at its top."""
    found = defaultdict[str, set[str]](set)
    small = {path: entry for path, entry in files.items() if entry and 0 < contents.size(entry) <= _MOST_BYTES}
    async for path, blob in contents.blobs(small):
        lines = [line.strip() for line in blob.decode("latin-1").split("\n")]
        if not lines[0].startswith("version https://git-lfs"):
            start = next((at for at, line in enumerate(lines) if not _COMMENT.match(line)), len(lines))
            found[path] = set(filter(None, lines[start:]))
    return found


def _shared_words(first: set[str], second: set[str]) -> float:
    old, new = (set(re.findall(r"\w+", "\n".join(lines))) for lines in (first, second))
    return len(old & new) / max(len(old), len(new), 1)


def _same_name(source: Change, to: Change) -> bool:
    return posixpath.basename(source.path) == posixpath.basename(to.path)
