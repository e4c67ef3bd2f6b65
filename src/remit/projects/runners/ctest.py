"""ctest: by the report that `--output-junit` names, and otherwise by its log."""

import re
from collections.abc import Iterable, Sequence

from remit.projects.runners.base import Reader, Run, Runner
from remit.projects.runners.files import File
from remit.projects.runners.junit import Case, outcome_of, read_junit
from remit.projects.runners.tally import IncompleteReport, Outcome, Tally
from remit.projects.shell import locate
from remit.projects.tree import join

_SUMMARY = r"\d+% tests passed(?:, (\d{1,9}) tests? failed)? out of \d+"
_TEST = re.compile(r" *\d+/(\d{1,9}) Test +#(\d{1,9}): (.*?) \.*(?:   (Passed)|\*\*\*(.*?)) +[\d.]+ sec")


class Ctest(Runner):
    name = "ctest"
    commands = ("ctest",)
    writes_in_checkout = True
    quotes_other_runners = True

    def find_reports(self, run: Run) -> list[File]:
        paths = {
            locate(step.path(join(".", *step.values("--test-dir"))), report)
            for step in run.steps
            for report in step.values("--output-junit")
        }
        return [file for path in sorted(paths) for file in run.written(path)]

    def read(self, reports: Sequence[File], run: Run, tally: Tally) -> None:
        read_junit(reports, tally, _outcome)
        tally.stopped_early |= run.has_option("--stop-on-failure") and bool(tally.results().failed)

    def log_readers(self, run: Run) -> dict[str, Reader]:
        return {_SUMMARY: _read_log}


def _outcome(case: Case) -> Outcome:
    """Count a test whose program is missing as failed, although the report calls it skipped."""
    if case._elem.get("status") == "disabled":
        return "skipped"
    is_meant = all((result.message or "").startswith("SKIP_") for result in case.result)
    return outcome_of(case) if is_meant else "failed"


def _read_log(lines: Iterable[str], tally: Tally) -> None:
    tests: dict[int, tuple[str, Outcome]] = {}
    planned = 0
    for line in lines:
        if test := _TEST.fullmatch(line):
            is_skipped = test[5] in ("Skipped", "Not Run (Disabled)")
            planned = int(test[1])
            tests[int(test[2])] = (test[3], "passed" if test[4] else "skipped" if is_skipped else "failed")
        elif end := re.match(_SUMMARY, line):
            if sum(outcome == "failed" for _, outcome in tests.values()) != int(end[1] or 0):
                raise IncompleteReport
            tally.stopped_early |= len(tests) < planned
            for number in sorted(tests):
                tally.add(*tests.pop(number))
    if tests:
        raise IncompleteReport
