"""How a check did on the target, as the Executor and the user are told at the start."""

from typing import Self

from remit.domain.check import Check
from remit.domain.frozen import Frozen
from remit.domain.proof import Cell
from remit.domain.wording import headline, indented_tail, printable

_MAX_NAMES, _MAX_NAME_CHARS = 40, 200


class Baseline(Frozen):
    check: str
    outcome: str
    passed: bool
    seconds: float
    failed: int = 0
    failing: tuple[str, ...] = ()
    """The names of the first of those that failed."""
    output: str = ""
    """The end of the output, for a failure that names no test."""
    for_one: str = ""
    """The command, narrowed to one test or one file of tests."""

    @classmethod
    def of(cls, check: Check, cell: Cell, for_one: str) -> Self:
        return cls(
            check=str(check),
            outcome=printable(cell.outcome),
            passed=cell.passed,
            seconds=cell.seconds,
            failed=len(cell.failed),
            failing=tuple(headline(printable(name), _MAX_NAME_CHARS) for name in sorted(cell.failed)[:_MAX_NAMES]),
            output="" if cell.passed or cell.failed else printable(indented_tail(cell.build_error or cell.output)),
            for_one=printable(for_one),
        )

    def failures(self, most: int) -> str:
        shown = self.failing[:most]
        return ", ".join(shown) + f" and {self.failed - len(shown)} more" * (self.failed > len(shown))

    def __str__(self) -> str:
        names = f" Already failing: {self.failures(8)}." if self.failing else ""
        return f"on the target, `{self.check}`: {self.outcome}.{names}"
