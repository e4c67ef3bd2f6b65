"""Added comments that silence a linter, a type checker or a coverage tool. They are caveats, and stop nothing."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from difflib import SequenceMatcher

from remit.domain.caveats import Caveat
from remit.domain.secrets import redacted
from remit.domain.wording import counted, headline, listed, visible
from remit.gate.guards.candidate import Candidate
from remit.git import Entry
from remit.projects.suppressions import Suppression, can_suppress, suppressions

_MOST_NAMED = 10
_MOST_COMPARED = 50
_MOST_BYTES = 2 * 2**20  # A larger source file is generated.


async def added_suppressions(candidate: Candidate) -> tuple[Caveat, ...]:
    new = await _find(candidate, {change.path: change.new for change in candidate.changes})
    old = await _find(candidate, {change.path: change.old for change in candidate.changes}) if new else []
    # First those that stayed in their file, so that a copy in another is the one that counts as added.
    new, old = _unmatched(new, old, within_file=True), _unmatched(old, new, within_file=True)
    new, old = _unmatched(new, old, within_file=False), _unmatched(old, new, within_file=False)
    added = _not_edited(new, old)
    texts = [
        f"{path}:{found.line} silences a check with `{headline(found.directive, 100)}`"
        for path, found in added[:_MOST_NAMED]
    ]
    if rest := added[_MOST_NAMED:]:
        files = listed(dict.fromkeys(path for path, _ in rest))
        texts.append(f"checks are silenced in {counted(len(rest), 'more place')}, in {files}")
    return tuple(Caveat(kind="suppression", text=redacted(visible(text))) for text in texts)


_Found = list[tuple[str, Suppression]]


async def _find(candidate: Candidate, files: Mapping[str, Entry | None]) -> _Found:
    contents = candidate.contents
    code = {path: entry for path, entry in files.items() if can_suppress(path) and contents.size(entry) <= _MOST_BYTES}
    return [(path, found) async for path, text, _ in contents.read(code) for found in suppressions(path, text)]


def _unmatched(these: _Found, those: _Found, *, within_file: bool) -> _Found:
    """Those of `these` that have no equal line among `those`."""

    def key(path: str, found: Suppression) -> tuple[str, str, str]:
        return path if within_file else "", found.directive, found.code

    left, unmatched = Counter(key(*place) for place in those), []
    for place in these:
        left[key(*place)] -= 1
        if left[key(*place)] < 0:
            unmatched.append(place)
    return unmatched


def _not_edited(new: _Found, old: _Found) -> _Found:
    """Leaves out a directive that was there before, on a line that the change edits or wraps, or with more rules."""
    removed = defaultdict(list)
    for _, found in old:
        removed[found.name].append(found)
    # Wrapped lines pair up first, or a line that is only similar would take another's match.
    for is_same in (_is_wrapped, _is_similar):
        added = []
        for path, found in new:
            earlier = removed[found.name]
            same = (each for each in earlier[:_MOST_COMPARED] if each.covers(found) and is_same(each, found))
            if match := next(same, None):
                earlier.remove(match)
            else:
                added.append((path, found))
        new = added
    return new


def _is_wrapped(first: Suppression, second: Suppression) -> bool:
    short, long = sorted(map(_code, (first, second)), key=len)
    return short in long


def _is_similar(first: Suppression, second: Suppression) -> bool:
    return SequenceMatcher(None, _code(first), _code(second)).ratio() >= 0.5


def _code(found: Suppression) -> str:
    return found.code.partition(found.name)[0].rstrip("#/*, ")
