"""Checking several changes together, each of which has passed the gate alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from remit.domain.lost_tests import lost_tests
from remit.domain.mandate import Mandate
from remit.domain.proof import Cell, Row, read_matrix
from remit.domain.results import Results
from remit.domain.wording import listed, printable
from remit.gate.gaps import describe_doubts
from remit.gate.prover import Prover


@dataclass(frozen=True)
class BatchResult:
    rows: Sequence[Row]
    problem: str
    """Empty if the batch may land."""


def may_share(mandate: Mandate, rows: Sequence[Row]) -> bool:
    """A grant that excuses a test would excuse it for every change in the batch."""
    is_excused = {"edit_tests", "known_failures"}.intersection(mandate.actions)
    return not is_excused and all(row.new_tests.passed for row in rows)


async def check_batch(
    prover: Prover, base: str, tree: str, mandate: Mandate, alone: Sequence[Sequence[Row]]
) -> BatchResult:
    """`tree` is `base` with all the changes, and `alone` has each change's own results."""
    rows = await prover.matrix(base, tree, mandate)
    found = read_matrix(rows, mandate)
    problems = [failure.text for failure in found.failures]
    problems += [describe_doubts(found)] if found.needs_approval else []
    together = {row.check: row for row in rows}
    for check in dict.fromkeys(row.check for own in alone for row in own):
        if check in together:
            problems += _worse(together[check], [row for own in alone for row in own if row.check == check])
        else:
            problems.append(f"`{check}` no longer passes on the target")
    return BatchResult(rows, printable(problems[0]) if problems else "")


def _worse(together: Row, alone: Sequence[Row]) -> Iterator[str]:
    """How the batch's run shows less than the changes' own runs did."""
    now = _results(together.new_tests)
    if together.is_flaky:
        yield f"`{together.check}` failed once, and passed on a second run"
    owns = [set(_results(row.new_tests).passed_ids or ()) for row in alone]
    passed, of_any = set(now.passed_ids or ()), set[str]().union(*owns)
    for own in owns:
        # Another change's test of the same name must not pass for one of these that has moved.
        if lost := lost_tests(own, passed - (of_any - own)):
            yield f"`{together.check}` no longer runs {listed(sorted(lost), 4)}"
    added = sum(_results(row.new_tests).passed - _results(row.baseline).ran for row in alone)
    expected = _results(together.baseline).ran + added
    if now.passed_ids is None and together.baseline and now.passed < expected:
        yield f"`{together.check}` passed {now.passed} tests, where the changes alone add up to {expected}"


def _results(cell: Cell | None) -> Results:
    return (cell.results if cell else None) or Results()
