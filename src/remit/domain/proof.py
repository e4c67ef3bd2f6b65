"""The proof matrix, and the rules that read it.

         | old tests                      | new tests
old code | the baseline                   | should fail; never blocks
new code | must pass, unless `edit_tests` | must pass
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from remit.domain.check import Check
from remit.domain.frozen import Frozen
from remit.domain.lost_tests import lost_tests, whole_files
from remit.domain.mandate import Mandate
from remit.domain.results import Results
from remit.domain.wording import listed


class Cell(Frozen):
    """The result of running one command on a clean checkout of one tree."""

    command: str
    tree: str
    exit_code: int | None
    """None if it timed out."""
    seconds: float
    results: Results | None = None
    output: str = ""
    log: str | None = None
    """The blob with the whole output, where `output` is only its head and tail."""
    flaky: bool = False
    """It failed once, and did better on a second run."""
    environment: str = ""
    """The key of the installed environment in which it ran."""
    build_error: str = ""
    """The output of a build that failed before the command ran."""
    stale_build: bool = False
    """`prepare` could not run again on this tree, so the build products were the target's."""
    rewrote: tuple[str, ...] = ()
    """The tracked files that a derived check changed."""

    @property
    def failed(self) -> frozenset[str]:
        return frozenset(self.results.failed if self.results else ())

    @property
    def faults(self) -> frozenset[str]:
        """The failing tests. If all pass and the command still fails, as in `ava && tsd`, one name for that step."""
        has_other_step = self.exit_code and self.results and self.results.passed
        return self.failed or frozenset([f"a step of `{self.command}` that is no test"] if has_other_step else ())

    @property
    def stopped_early(self) -> bool:
        return bool(self.results and self.results.stopped_early)

    @property
    def passed(self) -> bool:
        # `pytest || true` exits with 0, but the runner still names what failed.
        return self.exit_code == 0 and not self.failed and not self.rewrote

    @property
    def outcome(self) -> str:
        if self.exit_code is None:
            return "timed out"
        if self.rewrote:
            return f"rewrites {listed(self.rewrote)}"
        if self.results and self.results.ran and (self.passed or self.failed):
            return str(self.results)
        return "passed" if self.passed else f"failed with exit status {self.exit_code}"


class Row(Frozen):
    """The four cells of one check."""

    check: Check
    baseline: Cell | None
    """None for a check that the ticket creates."""
    new_tests: Cell
    old_tests: Cell | None = None
    """None where no test changed, or where the mandate has `edit_tests`."""
    new_tests_on_old_code: Cell | None = None
    restored: tuple[str, ...] = ()
    """The files that differ between the old tests and the new."""
    old_tests_cut_short: bool = False
    """A coverage threshold kept the check's later steps from running them."""
    unprotected: tuple[str, ...] = ()
    """Changed files whose tests were not run as the target has them."""
    runs_tests: bool = True
    """False for a linter or a build."""
    changes_tests: bool = False
    """The change adds, edits or removes a test file."""
    unrun: tuple[str, ...] = ()
    """The added test files of which this check ran no test."""
    runner_uses: tuple[str, ...] = ()
    """Added lines of product code that detect the test run, or replace a part of the test framework."""
    is_later_step: bool = False
    """It is a step of another check, and ran alone because a known failure stops that check before it."""
    unproven_steps: tuple[str, ...] = ()
    """Later steps that fail on the target when run alone, and so show nothing."""
    hides_steps: bool = False
    """A known failure stops it before steps that cannot run alone."""

    @property
    def is_flaky(self) -> bool:
        return self.new_tests.flaky or bool(self.old_tests and self.old_tests.flaky)

    def exits_in(self, cell: Cell) -> list[str]:
        """The test files or packages that end early in this cell, and not on the target."""
        before = self.baseline.results.exited if self.baseline and self.baseline.results else ()
        return [name for name in (cell.results.exited if cell.results else ()) if name not in before]


@dataclass(frozen=True)
class Failure:
    text: str
    cell: Cell


@dataclass(frozen=True)
class Findings:
    failures: tuple[Failure, ...] = ()
    """Failures that no answer from a person can excuse."""
    obsolete: frozenset[str] = frozenset()
    """Tests that pass on the target, and that the change breaks and rewrites, or removes."""
    already_failing: frozenset[str] = frozenset()

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.failures + other.failures,
            self.obsolete | other.obsolete,
            self.already_failing | other.already_failing,
        )

    @property
    def needs_approval(self) -> frozenset[str]:
        return self.obsolete | self.already_failing


def read_matrix(rows: Iterable[Row], mandate: Mandate) -> Findings:
    """Returns whatever keeps these results from counting as verified."""
    found = Findings()
    for row in rows:
        found += _with_new_tests(row) + _early_exits(row)
        if not mandate.allows("edit_tests"):
            found += _with_old_tests(row, mandate) + _tests_gone(row, mandate)
    excused = found.already_failing if mandate.allows("known_failures") else frozenset()
    return Findings(
        found.failures,
        found.obsolete - mandate.tests_granted("edit_tests"),
        found.already_failing - excused - mandate.tests_granted("known_failures"),
    )


def fails_as_before(cell: Cell, baseline: Cell | None) -> bool:
    """Whether the only failures are tests that fail on the target too."""
    if cell.stopped_early:
        return False
    return bool(baseline and cell.faults and cell.faults <= baseline.faults and cell.exit_code == baseline.exit_code)


def _with_new_tests(row: Row) -> Findings:
    cell = row.new_tests
    if cell.build_error and not (row.baseline and row.baseline.build_error):
        return _failure("the project no longer builds", cell.model_copy(update={"output": cell.build_error}))
    if cell.passed:
        return Findings()
    if fails_as_before(cell, row.baseline):
        if cell.results and cell.results.passed:
            return Findings(already_failing=cell.faults)
        # Excused once, a suite that cannot even load would pass all later work unseen.
        return _failure(f"`{row.check}`: no test passes, here or on the target ({listed(sorted(cell.failed))})", cell)
    new_failures = cell.failed - _failing_before(row)
    return _failure(
        f"`{row.check}`: {cell.outcome}" + (f" ({listed(sorted(new_failures))})" if new_failures else ""), cell
    )


def _early_exits(row: Row) -> Findings:
    # A new test may have a reason to leave early, such as a missing database. That is a caveat.
    cell = row.old_tests or (None if row.changes_tests else row.new_tests)
    if cell and row.baseline and (exits := row.exits_in(cell)):
        return _failure(
            f"`{row.check}`: the target's tests did not run, as the code exits early ({listed(exits)})", cell
        )
    return Findings()


def _with_old_tests(row: Row, mandate: Mandate) -> Findings:
    cell = row.old_tests
    if cell is None or cell.passed:
        return Findings()
    if not cell.failed and fails_as_before(cell, row.baseline) and cell.faults == row.new_tests.faults:
        return Findings()
    prefix = f"with the target's own tests and test settings, `{row.check}`"
    if not cell.failed or cell.exit_code is None or cell.stopped_early:
        # With no test to name, only a target that passes shows that nothing was silenced.
        can_ask = row.restored and row.baseline and row.baseline.passed and cell.exit_code is not None
        return Findings(obsolete=frozenset(row.restored)) if can_ask else _failure(f"{prefix} {cell.outcome}", cell)
    silenced = (cell.failed & _failing_before(row)) - row.new_tests.failed - mandate.tests_granted("edit_tests")
    if silenced:
        return _failure(f"{prefix} still fails ({listed(sorted(silenced))}): the test changed, not the code", cell)
    return Findings(obsolete=cell.failed - _failing_before(row))


def _tests_gone(row: Row, mandate: Mandate) -> Findings:
    """Finds tests that ran on the target, and are now skipped or missing."""
    before = row.baseline.results if row.baseline else None
    if before is None or not before.ran:
        return Findings()
    found = Findings()
    for cell in filter(None, (None if row.old_tests_cut_short else row.old_tests, row.new_tests)):
        if not (cell.passed or cell.failed or fails_as_before(cell, row.baseline)):
            continue  # It is a failure already.
        now = cell.results or Results()
        if before.passed_ids is None or now.passed_ids is None:
            if now.ran < before.ran or before.in_source:
                fewer = f"`{row.check}` ran {now.ran} of the {before.ran} tests that it runs on the target"
                found += Findings() if _obsolete_tests_explain(before, now, row) else _failure(fewer, cell)
            continue
        ran = {*now.passed_ids, *now.failed}
        gone = lost_tests({*before.passed_ids, *before.failed}, ran)
        # A file that could not be loaded was listed by its own name, and is now listed by its tests.
        files = {test[: end.start()] for test in ran for end in re.finditer(r"::|\.| › | > ", test)}
        dropped = gone.intersection(before.failed) - files - mandate.tests_granted("edit_tests")
        emptied = whole_files(now.passed_ids) - {*before.passed_ids, *before.failed}
        # Where old tests cannot be put back, a count would let one test stand in for another.
        if dropped and (now.ran - len(emptied) < before.ran or before.in_source):
            text = f"`{row.check}` no longer runs tests that fail on the target ({listed(sorted(dropped))})"
            return found + _failure(text, cell)
        found += Findings(
            obsolete=gone.difference(before.failed).union(dropped if now.skipped > before.skipped else ())
        )
    return found


def _obsolete_tests_explain(before: Results, now: Results, row: Row) -> bool:
    """Whether, going by counts alone, no more tests are gone than the change breaks. Those are asked about."""
    old = row.old_tests.results if row.old_tests else None
    if old is None or not set(old.failed) - set(before.failed):
        return False
    return before.ran - now.ran <= before.passed - old.passed


def _failing_before(row: Row) -> frozenset[str]:
    return row.baseline.failed if row.baseline else frozenset()


def _failure(text: str, cell: Cell) -> Findings:
    return Findings(failures=(Failure(text, cell),))
