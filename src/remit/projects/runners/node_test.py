"""node:test, which prints TAP into a pipe before Node 23, and its `spec` report since."""

import re
from collections.abc import Iterable

from remit.projects.runners.base import Reader, Run, Runner
from remit.projects.runners.node import SCRIPT
from remit.projects.runners.tally import IncompleteReport, Outcome, Tally
from remit.projects.runners.tap import PLAN, Point, add_point, nest_point, read_tap
from remit.projects.splice import Settings

_SUMMARY = re.compile(r"ℹ (?:fail|cancelled) (\d{1,9})$")
_POINT = re.compile(r"( *)([✔✖﹣⚠▶]) (.*) \([\d.]+ms\)( # .*)?")


class NodeTest(Runner):
    name = "node:test"
    commands = ("node --test", "tsx --test")
    settings = Settings("node.config.json .c8rc* .nycrc* nyc.config.*", {"package.json": "c8 nyc"})
    narrows_to = SCRIPT

    def log_readers(self, run: Run) -> dict[str, Reader]:
        return {PLAN: read_tap, _SUMMARY.pattern: _read_spec}


def _read_spec(lines: Iterable[str], tally: Tally) -> None:
    points: list[Point] = []
    unnamed, previous, finished = 0, "", False
    for line in lines:
        # After its counts, the reporter repeats each failure under its location.
        if (point := _POINT.fullmatch(line)) and not previous.startswith("test at "):
            indent, mark, name, directive = point.groups()
            outcome: Outcome = "skipped" if directive else "failed" if mark == "✖" else "passed"
            nest_point(points, Point(len(indent), name, outcome))
            unnamed -= outcome == "failed"
            finished = False
        elif end := _SUMMARY.match(line):
            unnamed += int(end[1])
            finished = True
        previous = line
    if unnamed > 0 or not finished:
        raise IncompleteReport
    for top in points:
        add_point(tally, top)
