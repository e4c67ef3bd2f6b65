"""TAP, as tape, node-tap and many scripts print it. It lists a suite's tests before the suite itself."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from remit.projects.runners.base import Reader, Run, Runner
from remit.projects.runners.node import SCRIPT
from remit.projects.runners.tally import IncompleteReport, Outcome, Tally
from remit.projects.splice import Settings

_MAX_DEPTH = 100
PLAN = r"1\.\.(\d{1,9})(?: #.*)?$"
_PLAN = re.compile(PLAN)
_TAP_POINT = re.compile(r"( *)(not )?ok\b(?: (\d+))?(?: -)? ?(.*)")
_DIRECTIVE = re.compile(r"(?:^| )# (?:(skip|todo)|time=|in \d+ ms).*| in \d+ms$", re.IGNORECASE)


class Tap(Runner):
    name = "TAP"
    commands = ("tape", "tap")
    settings = Settings(".taprc", {"package.json": "tap"})
    narrows_to = SCRIPT

    def log_readers(self, run: Run) -> dict[str, Reader]:
        return {PLAN: read_tap}


@dataclass
class Point:
    indent: int
    name: str
    outcome: Outcome
    children: list["Point"] = field(default_factory=list)
    is_suite: bool = False
    fails_by_itself: bool = False


def nest_point(points: list[Point], point: Point) -> None:
    while points and points[-1].indent > point.indent:
        point.children.append(points.pop())
    point.children.reverse()
    points.append(point)


def add_point(tally: Tally, point: Point, suites: tuple[str, ...] = ()) -> None:
    # Node names a file that fails to load by its absolute path.
    name = re.sub(r"^/.*/(?=[^/]+\.[cm]?[jt]s$)", "", point.name)
    if len(suites) > _MAX_DEPTH:
        raise IncompleteReport
    for child in point.children:
        add_point(tally, child, (*suites, name))
    if not point.children and not point.is_suite:
        tally.add(" > ".join((*suites, name)), point.outcome)
        return
    is_explained = any(child.outcome == "failed" for child in point.children) and not point.fails_by_itself
    tally.add_group(" > ".join((*suites, name)), broken=point.outcome == "failed" and not is_explained)


def read_tap(lines: Iterable[str], tally: Tally, suites: tuple[str, ...] = ()) -> None:
    points: list[Point] = []
    planned, details_end, follows_point = 0, "", False
    for heading, line in _under_headings(lines):
        if details_end:
            details_end = "" if line == details_end else details_end
            _note(points[-1], line.strip())
        elif follows_point and line.strip() == "---":
            details_end = line.replace("---", "...")
        elif line.startswith("Bail out!"):
            raise IncompleteReport
        elif plan := _PLAN.match(line):
            planned += int(plan[1])
        elif (point := _TAP_POINT.fullmatch(line)) and not line.startswith("ok  \t"):  # that one is Go's
            nest_point(points, _tap_point(point, heading))
            follows_point = True
            continue
        follows_point = False
    if len(points) < planned or details_end:
        raise IncompleteReport
    for top in points:
        add_point(tally, top, suites)


def _under_headings(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    """tape reports assertions, most of them by the same words, under a comment that names their test."""
    heading, previous = "", ""
    for line in lines:
        if line.startswith(("# Subtest", "1..")):
            heading = ""
        elif line.startswith("# ") and (heading or previous.startswith("TAP version")):
            heading = f"{line[2:]} > "
        yield heading, line
        previous = line


def _tap_point(match: re.Match[str], heading: str) -> Point:
    indent, failed, number, text = match.groups()
    directive = _DIRECTIVE.search(text)
    name = heading + (_DIRECTIVE.sub("", text).replace("\\#", "#") or f"test {number}")
    return Point(len(indent), name, "skipped" if directive and directive[1] else "failed" if failed else "passed")


def _note(point: Point, detail: str) -> None:
    point.is_suite |= detail == "type: 'suite'"
    point.fails_by_itself |= detail.startswith("failureType:") and "subtestsFailed" not in detail
