"""The output of the `remit eval` commands."""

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
from remit.evals.grading import ExpectedResults
from remit.evals.mining import SkippedCommit
from remit.evals.report import MEASURES, Report


def report(report: Report, page: Path, home: Path) -> Text:
    """Gives each contender a column, since there are fewer contenders than measures."""
    rows = [["", *(contender.name for contender in report.contenders)]]
    rows.append(["trials", *(str(contender.trials) for contender in report.contenders)])
    for measure in MEASURES:
        cells = (measure.format_estimate(contender.measures[measure.key]) for contender in report.contenders)
        rows.append([measure.label, *(f"{value} ({interval})" if interval else value for value, interval in cells)])
    return lines(
        text(f"\n{report.suite}: {report.size}\n", "bold"),
        table(rows, left=len(rows[0])),
        text(""),
        *(text(contender.comparison_text) for contender in report.contenders if contender.comparison_text),
        *(text(warning, "yellow") for warning in report.warnings),
        text(report.method, "dim"),
        text(f"\nReport: {page}"),
        text(f"To look into a trial: REMIT_HOME={shlex.quote(str(home))} remit show T-1", "dim"),
    )


def finding(case: Case, found: ExpectedResults | RemitError) -> Criterion:
    if isinstance(found, RemitError):
        return Criterion(ok=False, evidence=str(found))
    solution = "the solution passes" if case.task.solution else "there is no solution to try"
    return Criterion(ok=True, evidence=f"fails at the base ({listed(found.failing, 1)}); {solution}")


def findings(found: Mapping[str, Criterion]) -> Text:
    return lines(
        *(
            lines(Text.assemble(mark(finding.ok), " ", text(name)), indented(finding.evidence, "dim"))
            for name, finding in found.items()
        )
    )


def mined(tasks: int, skipped: Sequence[SkippedCommit], suite: Path) -> Text:
    reasons = Counter(commit.reason for commit in skipped).most_common()
    failure = next((commit for commit in skipped if commit.detail), None)
    if tasks:
        advice = f"\nRead the requests in {suite}, then run `remit eval {shlex.quote(str(suite))}`."
    elif failure:
        advice = (
            f"\nAt {failure.commit[:8]}: {failure.detail}\n\nIf the tests run in another way, name it with --check."
        )
    else:
        advice = "\nLook further back with --commits, or name the tests' command with --check."
    return lines(
        text(f"{counted(tasks, 'task')} from {counted(tasks + len(skipped), 'commit')}.", "bold"),
        *(text(f"{count:>6} skipped: {reason}") for reason, count in reasons),
        text(advice),
    )
