"""Adds up the reports of one run of a check."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

from remit.domain.results import Results

Outcome = Literal["passed", "failed", "skipped"]

_ADDRESS = re.compile(r"(?:(?<=\w:)|(?<= at ))0x[0-9a-f]{8,16}")  # as Ruby and Python print an object
_LONGEST_ID = 1000


class IncompleteReport(Exception):
    """A report may hide failures, so none of it can be relied on."""


class Tally:
    def __init__(self, folders: Sequence[str] = ()) -> None:
        """`folders` differ between checkouts, and are cut out of ids."""
        self._folders = folders
        self.reported = False
        self.in_source = False
        self.stopped_early = False
        self._exited: set[str] = set()
        self._counts = Counter[Outcome]()
        self._seen = Counter[str]()
        self._failed: list[str] = []
        self._passed: list[str] = []
        self._names_every_pass = True

    def add(self, name: str, outcome: Outcome) -> None:
        self.reported = True
        self._counts[outcome] += 1
        if outcome != "skipped":
            (self._passed if outcome == "passed" else self._failed).append(self._unique(name))

    def add_group(self, name: str, *, broken: bool) -> None:
        """Add a package or suite. It counts as no test, but it can fail, and must then be seen to recover."""
        self.reported = True
        (self._failed if broken else self._passed).append(self._unique(name))

    def add_run(self, *, passed: int, skipped: int, failed: Iterable[str], named: Sequence[str]) -> None:
        """Add a run that counts its passes. `named` is used only if it agrees with the count."""
        self.reported = True
        self._counts.update({"passed": passed, "skipped": skipped})
        self._failed += map(self._unique, failed)
        if len(named) == passed:
            self._passed += map(self._unique, named)
        else:
            self._names_every_pass = False

    def add_exit(self, name: str) -> None:
        """Add a file or package whose process ended early with status 0."""
        self._exited.add(self.relative(name))

    def results(self) -> Results:
        return Results(
            passed=self._counts["passed"],
            skipped=self._counts["skipped"],
            failed=tuple(self._failed),
            passed_ids=tuple(self._passed) if self._names_every_pass else None,
            in_source=self.in_source,
            stopped_early=self.stopped_early,
            exited=tuple(sorted(self._exited)),
        )

    def relative(self, name: str) -> str:
        for folder in self._folders:
            name = name.replace(f"{folder}/", "")
        return name

    def _unique(self, name: str) -> str:
        name = _ADDRESS.sub("0x", self.relative(name)[:_LONGEST_ID]).encode(errors="replace").decode()
        # Otherwise a new failure could hide behind a known one of the same name.
        self._seen[name] += 1
        return name if self._seen[name] == 1 else f"{name} ({self._seen[name]})"


def counts(summary: str) -> Counter[str]:
    """Parse a summary such as `2 failed, 1 passed`."""
    return Counter({word: int(number) for number, word in re.findall(r"\b(\d{1,9}) ([a-z]+)", summary)})
