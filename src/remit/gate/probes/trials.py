"""Runs the tests on one probe, and decides what their result shows."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from remit.domain.check import Check
from remit.domain.proof import Cell, Row
from remit.gate.probes.checkout import ProbeCheckout
from remit.projects import misses_coverage
from remit.projects.build_errors import build_errors
from remit.projects.runners.narrow import has_linter, only_nearest_tests, without_linters

Outcome = Literal["caught", "missed", "invalid", "unknown"]
"""An `invalid` probe does not build or never ends. `unknown` is for want of time, or of a result to rely on."""

_QUICK_SECONDS = 1  # A suite that is this quick is not worth narrowing, and can be run again at will.
_FAILURE = re.compile(r"\bFAIL(ED|URE)?\b|\bnot ok\b|(?i:\b(failed|failures): *[1-9]|\b[1-9]\d* (tests? )?failed)")


@dataclass(frozen=True)
class _Run:
    outcome: Outcome
    failed: frozenset[str] = frozenset()
    is_whole: bool = False
    """Every test of its check ran, and missed the probe."""


@dataclass
class _Suite:
    """A check, or a part of one, with what is known of its runs on the change as it is."""

    check: Check
    row: Row
    has_linter: bool
    seconds: float
    """Of its last run to the end, or 0 if there was none."""
    ignored: set[str]
    """Tests that fail with no probe."""
    is_flaky: bool
    is_part: bool = False
    trusted: set[str] | None = None
    """Tests that failed on a probe and then passed with none. None until it has passed in the probes' checkout."""
    is_broken: bool = False

    @property
    def timeout(self) -> float:
        return 3 + 3 * (self.seconds or self.row.new_tests.seconds)

    def read(self, cell: Cell) -> Outcome:
        clean = self.row.new_tests
        if cell.exit_code is None or (not cell.passed and build_errors(cell.output) - build_errors(clean.output)):
            return "invalid"
        if cell.failed - self.ignored:
            return "caught" if self.row.runs_tests else "invalid"
        if cell.exit_code and not self._fails_for_no_test(cell):
            return "invalid" if not self.row.runs_tests else "unknown" if self.has_linter else "caught"
        if cell.results is None and len(_FAILURE.findall(cell.output)) > len(_FAILURE.findall(clean.output)):
            return "unknown"  # A home-made runner may print its failures, and still exit with 0.
        # Undoing a hunk can take its tests away with it.
        return "missed" if self.is_part or self.runs_every_test(cell) else "invalid"

    def doubts(self, failure: _Run) -> bool:
        if self.is_flaky or self.trusted is None:
            return True
        return bool(failure.failed) and failure.failed.isdisjoint(self.trusted) and self.seconds < _QUICK_SECONDS

    def runs_every_test(self, cell: Cell) -> bool:
        expected = self.row.new_tests.results
        return not expected or bool(cell.results and cell.results.ran >= expected.ran)

    def _fails_for_no_test(self, cell: Cell) -> bool:
        if cell.results is None or cell.stopped_early:
            return False
        return bool(cell.failed) or misses_coverage(cell.output) or bool(self.row.new_tests.faults - self.ignored)


@dataclass
class Trials:
    checkout: ProbeCheckout
    rows: Sequence[Row]
    changed: Sequence[str]
    deadline: float
    ran_out_of_time: bool = False
    _suites: dict[Check, _Suite] = field(default_factory=dict)
    _by_path: dict[str, list[_Suite]] = field(default_factory=dict)

    def has_time_for(self, path: str) -> bool:
        return any(self._can_run(suite) for suite in self._suites_for(path) if suite.row.runs_tests)

    async def run(self, path: str, content: bytes) -> Outcome:
        """`missed` only once the whole of every check that runs tests has missed it."""
        if not await self.checkout.put(path, content):
            return "invalid"
        finished: set[Check] = set()
        is_sure = not self.checkout.is_stale
        for suite in self._suites_for(path):
            if suite.row.check in finished:
                continue
            run = await self._run(suite)
            if run.outcome in ("caught", "invalid") and suite.doubts(run):
                run = await self._confirm(suite, run, path, content)
            if run.outcome in ("caught", "invalid"):
                return run.outcome
            is_sure &= run.outcome == "missed" or suite.is_part
            if run.is_whole:
                finished.add(suite.row.check)
        return "missed" if is_sure else "unknown"

    async def _run(self, suite: _Suite) -> _Run:
        if not self._can_run(suite):
            return _Run("unknown")
        cell = await self.checkout.run(suite.check, suite.timeout)
        outcome = suite.read(cell)
        is_unread = outcome == "missed" and cell.results is None and suite.row.runs_tests
        if is_unread and await self.checkout.has_rewritten_files():
            outcome = "unknown"  # Such tests write their expected output again, and leave the comparing to `git diff`.
        if outcome == "missed":
            suite.seconds = cell.seconds
        is_whole = outcome == "missed" and cell.results is not None and suite.runs_every_test(cell)
        return _Run(outcome, cell.failed - suite.ignored, is_whole)

    async def _confirm(self, suite: _Suite, first: _Run, path: str, content: bytes) -> _Run:
        """Run the suite with no probe, since it may fail by chance, in a used checkout, or when it is narrowed."""
        control = await self._control(suite)
        if control.outcome in ("caught", "invalid") and not suite.is_part:
            suite.is_flaky = True
            if self.checkout.keeps_caches:
                self.checkout.keeps_caches = False
                control = await self._control(suite)
        if control.outcome == "missed" and not suite.is_flaky:
            suite.trusted = {*(suite.trusted or ()), *first.failed}
            return first
        suite.ignored |= control.failed
        suite.is_broken = control.outcome != "missed" and (suite.is_part or not control.failed)
        await self.checkout.put(path, content)
        await self._build_for(suite)
        again = await self._run(suite)
        return _Run("unknown") if again.failed and again.failed.isdisjoint(first.failed) else again

    async def _control(self, suite: _Suite) -> _Run:
        await self.checkout.restore()
        await self._build_for(suite)
        return await self._run(suite)

    async def _build_for(self, suite: _Suite) -> None:
        for row in self.rows[: self.rows.index(suite.row)]:
            if not row.runs_tests and (build := self._whole(row)):
                await self._run(build)

    def _can_run(self, suite: _Suite) -> bool:
        if suite.is_broken:
            return False
        has_time = time.monotonic() + suite.seconds < self.deadline
        self.ran_out_of_time |= not has_time
        return has_time

    def _suites_for(self, path: str) -> list[_Suite]:
        """Any builds, then the nearest tests of each check, then each check whole."""
        if path not in self._by_path:
            whole = [suite for row in self.rows if (suite := self._whole(row))]
            builds = [suite for suite in whole if not suite.row.runs_tests]
            tests = [suite for suite in whole if suite.row.runs_tests]
            parts = [part for suite in tests if (part := self._nearest(suite, path))]
            self._by_path[path] = [*builds, *parts, *tests]
        return self._by_path[path]

    def _whole(self, row: Row) -> _Suite | None:
        command = without_linters(row.check, self.checkout.listing) or (row.check.command if row.runs_tests else "")
        return self._suite(row, command, row.new_tests.seconds, is_part=False) if command else None

    def _nearest(self, whole: _Suite, path: str) -> _Suite | None:
        is_slow = whole.row.new_tests.seconds > _QUICK_SECONDS
        command = only_nearest_tests(whole.check, path, self.changed, self.checkout.listing) if is_slow else None
        return self._suite(whole.row, command, 0, is_part=True) if command and command != whole.check.command else None

    def _suite(self, row: Row, command: str, seconds: float, *, is_part: bool) -> _Suite:
        check = row.check.model_copy(update={"command": command})
        if check not in self._suites:
            is_flaky = any(cell and cell.flaky for cell in (row.new_tests, row.old_tests))
            lints = has_linter(check, self.checkout.listing)
            self._suites[check] = _Suite(check, row, lints, seconds, set(row.new_tests.failed), is_flaky, is_part)
        return self._suites[check]
