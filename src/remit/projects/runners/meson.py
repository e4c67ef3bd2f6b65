"""meson test, by the JSON log that it always writes."""

import json
from collections.abc import Sequence

from remit.projects.runners.base import Run, Runner
from remit.projects.runners.files import File
from remit.projects.runners.tally import IncompleteReport, Outcome, Tally

_OUTCOMES: dict[str, Outcome] = {"OK": "passed", "SKIP": "skipped", "EXPECTEDFAIL": "skipped", "IGNORED": "skipped"}


class Meson(Runner):
    name = "meson test"
    commands = ("meson test",)
    marker = r"(.*/)?meson\.build"
    reports = "**/meson-logs/testlog*.json"
    writes_in_checkout = True
    quotes_other_runners = True

    def read(self, reports: Sequence[File], run: Run, tally: Tally) -> None:
        if not run.log_matches("^Full log written to "):
            raise IncompleteReport
        try:
            tests = [json.loads(line) for report in reports for line in report.text.split("\n") if line]
            # A name starts with its suite only once the project has several. Tests end in any order.
            results = sorted((str(test["name"]).split(" / ", 1)[-1], str(test["result"])) for test in tests)
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise IncompleteReport from error
        for name, result in results:
            tally.add(name, _OUTCOMES.get(result, "failed"))
        tally.stopped_early |= run.has_option("--maxfail") and bool(tally.results().failed)
