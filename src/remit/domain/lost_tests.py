"""Finds the target's tests that no longer run."""

import re
from collections import Counter
from collections.abc import Iterable

_SEPARATOR = re.compile(r"::| › | > ")
_PARAMETERS = re.compile(r"\[.*\]$")
_VARYING = re.compile(r"(?i)0x[0-9a-f]+|[0-9a-f-]{8,}\d[0-9a-f]*|\d{5,}|(?<=^test )\d+$")


def lost_tests(before: Iterable[str], now: Iterable[str]) -> frozenset[str]:
    """The ids in `before` for which `now` has no counterpart.

    A test that has only moved to another file, module or suite is the same test, and so is one whose
    parameters are spelled differently on each run.
    """
    old, new = set(before), set(now)
    unmatched = Counter(map(_stable_name, new - old))
    gone = []
    for test in sorted(old - new):
        if unmatched[name := _stable_name(test)]:
            unmatched[name] -= 1
        else:
            gone.append(test)
    return frozenset(gone)


def whole_files(tests: Iterable[str]) -> set[str]:
    """The ids that name a script. That is how node:test lists a file in which it saw no test."""
    return {test for test in tests if re.fullmatch(r"\S+\.[cm]?[jt]s", test)}


def _stable_name(test: str) -> str:
    last = _SEPARATOR.split(_PARAMETERS.sub("", re.sub(r" \(\d+\)$", "", test)))[-1]
    return _VARYING.sub("", last if " " in last else last.rpartition(".")[2])
