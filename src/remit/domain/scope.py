"""Globs, relative to the repository's root.

`*` and `?` stay within one folder, `**` spans folders, and a folder's name covers all below it.
Brackets are plain characters, because real paths hold them (`app/[id]/page.tsx`).
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

EVERYTHING = "**"

_WILDCARD = re.compile(r"[*?]")


def clean_glob(glob: str) -> str:
    """Returns the glob in its normal form. Raises ValueError if it cannot name anything in a repository."""
    text = glob.strip()
    parts = [part for part in text.split("/") if part not in ("", ".")]
    if not text or not text.isprintable():
        raise ValueError(f"{glob!r} is not a glob. Write one such as src/auth or src/**/*.py")
    if text.startswith(("/", "~/")) or ".." in parts:
        raise ValueError(f"{glob!r} leads out of the repository. Write it relative to the root, as in src/auth")
    return "/".join(parts) or EVERYTHING


def covers(globs: Iterable[str], path: str, *, any_case: bool = False) -> bool:
    """Whether a glob matches the path or one of its folders.

    Prohibitions pass `any_case`: on macOS, `Secrets/` and `secrets/` are one folder.
    """
    names = _normalise(path, any_case).split("/")
    return any(_matches(_segments(glob, any_case), names) for glob in globs)


def within(glob: str, bounds: Iterable[str], *, match_wildcards: bool = False) -> bool:
    """Whether one of the bounds covers every path that the glob does. When in doubt, it does not.

    Only with `match_wildcards` is a name such as `test_*.py` found to be within `*.py`.
    """

    def fits(name: str, pattern: str) -> bool:
        if name == EVERYTHING or pattern in (name, "*"):
            return name != EVERYTHING
        # Matching a wildcard as a plain character is safe, except where a `?` would match a `*`.
        if _WILDCARD.search(name) and (not match_wildcards or ("?" in pattern and "*" in name)):
            return False
        return fnmatchcase(name.replace("[[]", "["), pattern)

    names = list(_segments(glob, False))
    return any(_matches(_segments(bound, False), names, fits) for bound in bounds)


def intersection(first: Sequence[str], second: Sequence[str]) -> tuple[str, ...]:
    """Returns globs that cover only what both lists do. Two globs that only partly overlap are both left out."""
    kept = [*(glob for glob in first if within(glob, second)), *(glob for glob in second if within(glob, first))]
    return tuple(glob for at, glob in enumerate(kept) if not within(glob, kept[:at]))


def may_overlap(first: Iterable[str], second: Sequence[str]) -> bool:
    """Whether some path could be covered by both. When in doubt, it could."""
    return any(_could_overlap(_segments(a, True), _segments(b, True)) for a in first for b in second)


def _could_overlap(first: tuple[str, ...], second: tuple[str, ...]) -> bool:
    # The shorter glob covers all below it, so only the names that both have can keep them apart.
    for a, b in zip(first, second, strict=False):
        if EVERYTHING in (a, b):
            return True
        if not _names_could_overlap(a, b):
            return False
    return True


def _names_could_overlap(a: str, b: str) -> bool:
    a_parts, b_parts = _WILDCARD.split(a), _WILDCARD.split(b)
    if len(a_parts) == 1 or len(b_parts) == 1:
        name, pattern = (a, b) if len(a_parts) == 1 else (b, a)
        return fnmatchcase(name.replace("[[]", "["), pattern)
    starts, ends = sorted((a_parts[0], b_parts[0]), key=len), sorted((a_parts[-1], b_parts[-1]), key=len)
    return starts[1].startswith(starts[0]) and ends[1].endswith(ends[0])


def _matches(segments: tuple[str, ...], names: list[str], fits: Callable[[str, str], bool] = fnmatchcase) -> bool:
    # Tracking every depth reached so far keeps a glob with many `**` from backtracking.
    depths = {0}
    for segment in segments:
        if segment == EVERYTHING:
            depths = set(range(min(depths), len(names) + 1))
        else:
            depths = {at + 1 for at in depths if at < len(names) and fits(names[at], segment)}
        if not depths:
            return False
    return True


@lru_cache(maxsize=4096)
def _segments(glob: str, any_case: bool) -> tuple[str, ...]:
    return tuple(_normalise(glob, any_case).replace("[", "[[]").split("/"))


def _normalise(text: str, any_case: bool) -> str:
    text = unicodedata.normalize("NFC", text)
    return text.casefold() if any_case else text
