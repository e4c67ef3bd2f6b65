"""cargo test, by its log: stable Rust has no other report."""

import re
from collections.abc import Iterable

from remit.projects.runners.base import Reader, Run, Runner
from remit.projects.runners.tally import IncompleteReport, Tally, counts
from remit.projects.shell import Step
from remit.projects.splice import Settings
from remit.projects.tree import name_of

_SUMMARY = re.compile(r"test result: (?:ok|FAILED)\. (.*)|error: could not compile `(\S+)`( \(.*?\))?")
_TARGET = re.compile(r" +(?:Running .*/([^/]+)-[0-9a-f]{16}\)?|(Doc-tests) .*)")
_TEST = re.compile(r"test (.*?)(?: - should panic| - compile(?: fail)?)? \.\.\. ok")


class Cargo(Runner):
    name = "cargo test"
    commands = ("cargo test",)
    settings = Settings(".cargo/config .cargo/config.toml .config/nextest.toml")
    narrows_to = r"(.*/)?tests/[^/]*\.rs"

    def log_readers(self, run: Run) -> dict[str, Reader]:
        return {_SUMMARY.pattern: _read_log}

    def select(self, step: Step, tests: list[str]) -> list[str]:
        if {"--", "--lib", "--doc", "--tests", "--test", "--all-targets"} & set(step.words):
            return []
        return [word for test in tests for word in ("--test", name_of(test).removesuffix(".rs"))]


def _read_log(lines: Iterable[str], tally: Tally) -> None:
    target, stopped, broken_targets = "", False, 0
    run: list[str] | None = None
    for line in lines:
        if heading := _TARGET.fullmatch(line):
            if run is not None:  # No summary came. If the binary crashed, Cargo says so, and nothing is believed.
                tally.add_exit(target.removesuffix("::"))
            target, run = f"{heading[1]}::" if heading[1] else "", None
        elif re.fullmatch(r"running \d+ tests?", line) and run is None:
            run = []
        elif (end := _SUMMARY.match(line)) and end[2]:
            tally.add_group(f"{end[2]}{end[3] or ''} compiles", broken=True)
        elif end:
            broken_targets -= _add_run(tally, target, run or [], end[1])
            run = None
        elif re.match(r"error: (doc)?test failed", line):
            stopped, broken_targets = True, broken_targets + 1
        elif re.match(r"error: \d+ targets? failed", line):
            stopped = False
        elif run is not None and line.startswith(("test ", "    ", "failures:")):
            run.append(line)
    if run is not None or broken_targets > 0:  # a test binary crashed, or has a harness of its own
        raise IncompleteReport
    tally.add_group("cargo test reaches every target (needs --no-fail-fast)", broken=stopped)
    tally.stopped_early |= stopped


def _add_run(tally: Tally, target: str, run: list[str], summary: str) -> bool:
    """Add one test binary's results, and say whether any failed."""
    tally.in_source = True  # Not before: a crate that does not compile has no ids to compare.
    counted = counts(summary)
    listed = run[len(run) - run[::-1].index("failures:") :] if "failures:" in run else []
    if len(listed) < counted["failed"]:
        raise IncompleteReport
    passed = [test[1] for line in run if (test := _TEST.fullmatch(line))]
    tally.add_run(
        passed=counted["passed"],
        skipped=counted["ignored"],
        failed=[_id(target, line) for line in listed],
        named=[_id(target, name) for name in passed],
    )
    return bool(listed)


def _id(target: str, name: str) -> str:
    """Return a test's id, without a doc test's line number, which moves with every edit above it."""
    return target + re.sub(r" ?(- )?\(line \d+\).*", "", name.strip())
