"""go test: by `-json` where it is the whole command, and by its verbose log elsewhere."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from remit.projects.runners.base import Launch, Reader, Run, Runner
from remit.projects.runners.files import blocks, lines, split
from remit.projects.runners.tally import IncompleteReport, Outcome, Tally
from remit.projects.shell import Step, is_simple
from remit.projects.tree import parent

_SUMMARY = re.compile(r"(ok  |FAIL)\t(\S+)")
_EVENT = r'\{"(?:Time|ImportPath)":'
_LONGEST_EVENT = 16_000
_ACTIONS = ("pass", "fail", "skip")
_CRASH = ("panic: ", "fatal error: ", "exit status 2", "signal: ")
_START = re.compile(r"=== RUN   (\S+)")
_RESULT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$")
_BUILD = re.compile(r"# (\S+?)(?:_test)?(?: \[.*\])?\n\S+\.go:\d+:\d+: (?!warning|note)")
_OUTCOMES: dict[str, Outcome] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}


class Go(Runner):
    name = "go test"
    commands = ("go test",)
    always = True
    narrows_to = r".*_test\.go"

    def prepare(self, launch: Launch) -> None:
        # Only `go test` knows these. Plain -v and -json would also change `go build`, `go list` and `go vet`.
        launch.add("GOFLAGS", "-count=1 -test.v")
        is_plain = is_simple(launch.command) and not re.search(r" --?(json|c|list|fuzz|bench)\b", launch.command)
        if is_plain and not launch.check.results:
            launch.command = re.sub(r"^go test(?= |$)", "go test -json", launch.command)

    def log_readers(self, run: Run) -> dict[str, Reader]:
        return {f"{_EVENT}|{_SUMMARY.pattern}": lambda _, tally: _read_run(run, tally)}

    def output(self, log: Path) -> str | None:
        if not any(re.search(f"(?m)^{_EVENT}", block) for block in islice(blocks(log), 1)):
            return None
        return "".join(f"{line}\n" for line in _as_text(log, quiet=True))

    def select(self, step: Step, tests: list[str]) -> list[str]:
        return sorted({f"./{parent(test)}".removesuffix("/.") for test in tests})


def _read_run(run: Run, tally: Tally) -> None:
    _read_log(_as_text(run.log), tally)
    if not run.log_matches(f"^{_EVENT}|^=== RUN "):
        return  # Only a verbose log shows how a package's tests ended.
    finished: dict[str, bool] = {}
    has_passed = False
    for line in _as_text(run.log):
        if end := _SUMMARY.match(line):
            finished[end[2]] = finished.get(end[2], False) or has_passed or end[1] == "FAIL"
        has_passed = not end and (has_passed or line.endswith("PASS"))
    for package in finished:
        if not finished[package]:
            tally.add_exit(package)


def _as_text(log: Path, *, quiet: bool = False) -> Iterator[str]:
    """The log with the events of `-json` as the lines that they stand for, one package after another.

    Before Go 1.24 a failed build has no event, and before 1.20 neither has a test that leaves a line unfinished.
    """
    packages: dict[str, list[dict[str, str]]] = {}
    for line in lines(log, _LONGEST_EVENT):
        event = _event(line)
        if event is None:
            yield line[:1000]
        elif "Package" not in event:
            yield from split(event.get("Output", ""))
        elif "Test" in event or event.get("Action") not in _ACTIONS:
            packages.setdefault(event["Package"], []).append(event)
        else:
            yield from _package(packages.pop(event["Package"], []), quiet=quiet)
    for events in packages.values():
        yield from _package(events, quiet=quiet)


def _event(line: str) -> dict[str, str] | None:
    try:
        return {key: str(value) for key, value in json.loads(line).items()} if re.match(_EVENT, line) else None
    except (ValueError, RecursionError):
        return None


def _package(events: list[dict[str, str]], *, quiet: bool) -> Iterator[str]:
    """Yield a package's lines, without what passing tests printed, which can look like a result."""
    ends = [(event["Test"], event["Action"]) for event in events if "Test" in event and event.get("Action") in _ACTIONS]
    not_failed = {test for test, _ in ends} - {test for test, action in ends if action == "fail"}
    for test, action in () if quiet else ends:
        yield from (f"=== RUN   {test}", f"--- {action.upper()}: {test} (0s)")
    outputs = ((event.get("Test"), event.get("Output", "")) for event in events)
    shown = (
        text for test, text in outputs if test not in not_failed or text.startswith(_CRASH) or _SUMMARY.match(text)
    )
    yield from (line for line in split("".join(shown)) if not (quiet and line.startswith("=== ")))


def _read_log(lines: Iterable[str], tally: Tally) -> None:
    started: set[str] = set()
    results: dict[str, Outcome] = {}
    packages: dict[str, bool] = {}
    crashed, previous = False, ""
    for line in lines:
        if start := _START.match(line):
            started.add(start[1])
        elif (result := _RESULT.search(line)) and _is_own(result[2], line, started):
            if results.get(result[2]) != "failed":  # -count runs a test several times
                results[result[2]] = _OUTCOMES[result[1]]
        elif end := _SUMMARY.match(line):
            for test, outcome in results.items():
                tally.add(f"{end[2]}.{test}", outcome)
            is_explained = "failed" in results.values() and not crashed and started <= results.keys()
            packages[end[2]] = packages.get(end[2], False) or (end[1] == "FAIL" and not is_explained)
            started, results, crashed = set(), {}, False
        elif previous.startswith("# ") and (build := _BUILD.match(f"{previous}\n{line}")):
            packages[build[1]] = True
        crashed |= line.startswith(_CRASH)
        previous = line
    if started or results:
        raise IncompleteReport
    for package, broken in packages.items():
        tally.add_group(package, broken=broken)


def _is_own(test: str, line: str, started: set[str]) -> bool:
    """Whether a result line is a real test's. An indented one may be part of what a test logged."""
    return test in started if started else "/" in test or not line.startswith(" ")
