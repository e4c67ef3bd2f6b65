"""go test and cargo test."""

import re
from collections.abc import Iterable

from remit.projects.runners.tally import Incomplete, Outcome, Tally, counts

GO_END = r"(ok  |FAIL)\t(\S+)"
_GO_END = re.compile(GO_END)
_GO_START = re.compile(r"=== RUN   (\S+)")
_GO_RESULT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$")
_GO_BUILD = re.compile(r"# (\S+?)(?:_test)?(?: \[.*\])?\n\S+\.go:\d+:\d+: (?!warning|note)")
_GO_OUTCOMES: dict[str, Outcome] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}


def read_go(lines: Iterable[str], tally: Tally) -> None:
    started: set[str] = set()
    results: dict[str, Outcome] = {}
    packages: dict[str, bool] = {}
    crashed, previous = False, ""
    for line in lines:
        if line.startswith('{"Time":'):
            raise Incomplete  # -json wraps the tests' lines, but not those of a failed build
        if start := _GO_START.match(line):
            started.add(start[1])
        elif (result := _GO_RESULT.search(line)) and _is_own(result[2], line, started):
            if results.get(result[2]) != "failed":  # -count runs a test several times
                results[result[2]] = _GO_OUTCOMES[result[1]]
        elif end := _GO_END.match(line):
            for test, outcome in results.items():
                tally.add(f"{end[2]}.{test}", outcome)
            is_explained = "failed" in results.values() and not crashed and started <= results.keys()
            packages[end[2]] = packages.get(end[2], False) or (end[1] == "FAIL" and not is_explained)
            started, results, crashed = set(), {}, False
        elif previous.startswith("# ") and (build := _GO_BUILD.match(f"{previous}\n{line}")):
            packages[build[1]] = True
        crashed |= line.startswith(("panic: ", "fatal error: ", "exit status 2", "signal: "))
        previous = line
    if started or results:
        raise Incomplete
    for package, broken in packages.items():
        tally.add_group(package, broken=broken)


def _is_own(test: str, line: str, started: set[str]) -> bool:
    """An indented result is a subtest's, or is part of what a test logged."""
    return test in started if started else "/" in test or not line.startswith(" ")


CARGO_END = r"test result: (?:ok|FAILED)\. (.*)|error: could not compile `(\S+)`( \(.*?\))?"
_CARGO_END = re.compile(CARGO_END)
_CARGO_TARGET = re.compile(r" +(?:Running .*/([^/]+)-[0-9a-f]{16}\)?|(Doc-tests) .*)")
_CARGO_TEST = re.compile(r"test (.*?)(?: - should panic| - compile(?: fail)?)? \.\.\. ok")


def read_cargo(lines: Iterable[str], tally: Tally) -> None:
    target, stopped, broken_targets = "", False, 0
    run: list[str] | None = None
    for line in lines:
        if heading := _CARGO_TARGET.fullmatch(line):
            target = f"{heading[1]}::" if heading[1] else ""
        elif re.fullmatch(r"running \d+ tests?", line) and run is None:
            run = []
        elif (end := _CARGO_END.match(line)) and end[2]:
            tally.add_group(f"{end[2]}{end[3] or ''} compiles", broken=True)
        elif end:
            broken_targets -= _add_cargo_run(tally, target, run or [], end[1])
            run = None
        elif re.match(r"error: (doc)?test failed", line):
            stopped, broken_targets = True, broken_targets + 1
        elif re.match(r"error: \d+ targets? failed", line):
            stopped = False
        elif run is not None and line.startswith(("test ", "    ", "failures:")):
            run.append(line)
    if run is not None or broken_targets > 0:  # a test binary crashed, or has a harness of its own
        raise Incomplete
    tally.add_group("cargo test reaches every target (needs --no-fail-fast)", broken=stopped)
    tally.stopped_early |= stopped


def _add_cargo_run(tally: Tally, target: str, run: list[str], summary: str) -> bool:
    """Add one test binary's results, and say whether any failed."""
    tally.in_source = True  # Not before: a crate that does not compile has no ids to compare.
    counted = counts(summary)
    listed = run[len(run) - run[::-1].index("failures:") :] if "failures:" in run else []
    if len(listed) < counted["failed"]:
        raise Incomplete
    passed = [test[1] for line in run if (test := _CARGO_TEST.fullmatch(line))]
    tally.add_run(
        passed=counted["passed"],
        skipped=counted["ignored"],
        failed=[_cargo_id(target, line) for line in listed],
        named=[_cargo_id(target, name) for name in passed],
    )
    return bool(listed)


def _cargo_id(target: str, name: str) -> str:
    """A doc test is named by its line, which moves with every edit above it."""
    return target + re.sub(r" ?(- )?\(line \d+\).*", "", name.strip())
