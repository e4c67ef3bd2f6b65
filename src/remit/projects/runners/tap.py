"""TAP, and the `spec` reporter of node:test. Both list a suite's tests before the suite itself."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from remit.projects.runners.tally import Incomplete, Outcome, Tally

_DEEPEST = 100


@dataclass
class _Point:
    indent: int
    name: str
    outcome: Outcome
    children: list["_Point"] = field(default_factory=list)
    is_suite: bool = False
    fails_by_itself: bool = False


def _adopt(points: list[_Point], point: _Point) -> None:
    while points and points[-1].indent > point.indent:
        point.children.append(points.pop())
    point.children.reverse()
    points.append(point)


def _add(tally: Tally, point: _Point, suites: tuple[str, ...] = ()) -> None:
    # Node names a file that fails to load by its absolute path.
    name = re.sub(r"^/.*/(?=[^/]+\.[cm]?[jt]s$)", "", point.name)
    if len(suites) > _DEEPEST:
        raise Incomplete
    for child in point.children:
        _add(tally, child, (*suites, name))
    if not point.children and not point.is_suite:
        tally.add(" > ".join((*suites, name)), point.outcome)
        return
    is_explained = any(child.outcome == "failed" for child in point.children) and not point.fails_by_itself
    tally.add_group(" > ".join((*suites, name)), broken=point.outcome == "failed" and not is_explained)


TAP_PLAN = r"1\.\.(\d{1,9})(?: #.*)?$"
_PLAN = re.compile(TAP_PLAN)
_TAP_POINT = re.compile(r"( *)(not )?ok\b(?: (\d+))?(?: -)? ?(.*)")
_DIRECTIVE = re.compile(r"(?:^| )# (?:(skip|todo)|time=).*", re.IGNORECASE)


def read_tap(lines: Iterable[str], tally: Tally) -> None:
    points: list[_Point] = []
    planned, details_end, follows_point = 0, "", False
    for heading, line in _under_headings(lines):
        if details_end:
            details_end = "" if line == details_end else details_end
            _note(points[-1], line.strip())
        elif follows_point and line.strip() == "---":
            details_end = line.replace("---", "...")
        elif line.startswith("Bail out!"):
            raise Incomplete
        elif plan := _PLAN.match(line):
            planned += int(plan[1])
        elif (point := _TAP_POINT.fullmatch(line)) and not line.startswith("ok  \t"):  # that one is Go's
            _adopt(points, _tap_point(point, heading))
            follows_point = True
            continue
        follows_point = False
    if len(points) < planned or details_end:
        raise Incomplete
    for top in points:
        _add(tally, top)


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


def _tap_point(match: re.Match[str], heading: str) -> _Point:
    indent, failed, number, text = match.groups()
    directive = _DIRECTIVE.search(text)
    name = heading + (_DIRECTIVE.sub("", text).replace("\\#", "#") or f"test {number}")
    return _Point(len(indent), name, "skipped" if directive and directive[1] else "failed" if failed else "passed")


def _note(point: _Point, detail: str) -> None:
    point.is_suite |= detail == "type: 'suite'"
    point.fails_by_itself |= detail.startswith("failureType:") and "subtestsFailed" not in detail


SPEC_END = r"ℹ (?:fail|cancelled) (\d{1,9})$"
_SPEC_END = re.compile(SPEC_END)
_SPEC_POINT = re.compile(r"( *)([✔✖﹣⚠▶]) (.*) \([\d.]+ms\)( # .*)?")


def read_spec(lines: Iterable[str], tally: Tally) -> None:
    points: list[_Point] = []
    unnamed, previous, finished = 0, "", False
    for line in lines:
        # After its counts, the reporter repeats each failure under its location.
        if (point := _SPEC_POINT.fullmatch(line)) and not previous.startswith("test at "):
            indent, mark, name, directive = point.groups()
            outcome: Outcome = "skipped" if directive else "failed" if mark == "✖" else "passed"
            _adopt(points, _Point(len(indent), name, outcome))
            unnamed -= outcome == "failed"
            finished = False
        elif end := _SPEC_END.match(line):
            unnamed += int(end[1])
            finished = True
        previous = line
    if unnamed > 0 or not finished:
        raise Incomplete
    for top in points:
        _add(tally, top)
