"""Files and folders that would be one and the same on macOS or Windows."""

import unicodedata
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable

from remit.domain.flags import Flag
from remit.gate.guards.candidate import Candidate


async def clashing_names(candidate: Candidate) -> AsyncIterator[Flag]:
    if not candidate.added:
        return
    spellings = defaultdict(list)
    for path in sorted(with_folders(candidate.new)):
        folder, _, name = path.rpartition("/")
        spellings[folder, _decomposed(_decomposed(name).casefold())].append(path)
    clashes = [paths for paths in spellings.values() if len(paths) > 1]
    before = with_folders(candidate.old) if clashes else set()
    for paths in clashes:
        first, *others = sorted(paths, key=lambda path: path not in before)
        for path in others:
            if path not in before:
                how = "Unicode normalisation" if _decomposed(path) == _decomposed(first) else "letter case"
                yield Flag.about("name", path, f"{path} differs from {first} only in {how}")


def with_folders(files: Iterable[str]) -> set[str]:
    paths: set[str] = set()
    for path in files:
        while path and path not in paths:
            paths.add(path)
            path = path.rpartition("/")[0]
    return paths


def _decomposed(name: str) -> str:
    return unicodedata.normalize("NFD", name)
