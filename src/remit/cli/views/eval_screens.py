"""Evaluations, for people."""

import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from rich.text import Text

from remit.cli.views.tables import table
from remit.cli.views.terminal import indented, lines, mark, text
from remit.domain.criteria import Criterion
from remit.domain.errors import RemitError
from remit.domain.wording import counted, listed
from remit.evals.cases import Case
from remit.evals.grading import Standard
from remit.evals.mining import Passed
from remit.evals.report import MEASURES, Report


def report(it: Report, page: Path, home: Path) -> Text:
    """A column for each contender: there are few of them, and many measures."""
    rows = [["", *(who.name for who in it.contenders)], ["trials", *(str(who.trials) for who in it.contenders)]]
    for measure in MEASURES:
        cells = (measure.spelt(who.measures[measure.key]) for who in it.contenders)
        rows.append([measure.label, *(f"{value} ({interval})" if interval else value for value, interval in cells)])
    return lines(
        text(f"\n{it.suite}: {it.extent}\n", "bold"),
        table(rows, left=len(rows[0])),
        text(""),
        *(text(who.verdict) for who in it.contenders if who.verdict),
        *(text(warning, "yellow") for warning in it.warnings),
        text(it.method, "dim"),
        text(f"\nReport: {page}"),
        text(f"To look into a trial: REMIT_HOME={shlex.quote(str(home))} remit show T-1", "dim"),
    )


def finding(case: Case, found: Standard | RemitError) -> Criterion:
    if isinstance(found, RemitError):
        return Criterion(ok=False, evidence=str(found))
    then = "the solution passes" if case.task.solution else "there is no solution to try"
    return Criterion(ok=True, evidence=f"fails at the base ({listed(found.failing, 1)}); {then}")


def findings(found: Mapping[str, Criterion]) -> Text:
    return lines(
        *(
            lines(Text.assemble(mark(it.ok), " ", text(name)), indented(it.evidence, "dim"))
            for name, it in found.items()
        )
    )


def mined(tasks: int, passed: Sequence[Passed], suite: Path) -> Text:
    reasons = Counter(it.reason for it in passed).most_common()
    trouble = next((it for it in passed if it.detail), None)
    if tasks:
        then = f"\nRead the requests in {suite}, then run `remit eval {shlex.quote(str(suite))}`."
    elif trouble:
        then = f"\nAt {trouble.commit[:8]}: {trouble.detail}\n\nIf the tests run in another way, name it with --check."
    else:
        then = "\nLook further back with --commits, or name the tests' command with --check."
    return lines(
        text(f"{counted(tasks, 'task')} from {counted(tasks + len(passed), 'commit')}.", "bold"),
        *(text(f"{count:>6} skipped: {reason}") for reason, count in reasons),
        text(then),
    )
