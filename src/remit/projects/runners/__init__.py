"""Reads which tests passed and failed from a check's output."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from pathlib import Path

from remit.domain.check import Check
from remit.domain.results import Results
from remit.projects.old_tests.definition import define
from remit.projects.runners import compiled, javascript, python, tap
from remit.projects.runners.log import blocks, lines
from remit.projects.runners.narrow import only_tests
from remit.projects.runners.tally import Incomplete, Tally
from remit.projects.tree import Tree

__all__ = ["Report", "Runner", "misses_coverage", "only_tests", "runners_of"]

Reader = Callable[[Iterable[str], Tally], None]

_DISTRIBUTION = "remit_report-1.dist-info"


def reporting_env(folder: Path) -> dict[str, str]:
    """Variables that make runners name each test. `folder` is new, and the check sees it at that path."""
    # An entry point, because `-p` would fail any command that sets a PYTHONPATH of its own.
    plugin = {
        "remit_report.py": files(__name__).joinpath("pytest_plugin.py").read_text(),
        f"{_DISTRIBUTION}/METADATA": "Metadata-Version: 2.1\nName: remit-report\nVersion: 1\n",
        f"{_DISTRIBUTION}/entry_points.txt": "[pytest11]\nremit_report = remit_report\n",
    }
    # Creating exclusively: a check that had the folder before could have left links in it.
    (folder / _DISTRIBUTION).mkdir()
    for name, text in plugin.items():
        with (folder / name).open("x") as file:
            file.write(text)
    # Plain -v would also make `go build` and `go run` talk.
    return {"PYTHONPATH": str(folder), "GOFLAGS": "-test.v"}


def read_results(log: Path, folder: Path) -> Results | None:
    """What the runners in the log reported. None if there are none, or if failures may be missing."""
    if any(folder.glob("running-*")):
        return None
    # Each reader, under the line that shows its runner to have been there.
    readers: dict[str, Reader] = {
        python.PYTEST_END: partial(python.read_pytest, noted=lines(folder / "passed")),
        python.UNITTEST_END: python.read_unittest,
        javascript.JEST_END: javascript.read_jest,
        javascript.VITEST_END: javascript.read_vitest,
        javascript.MOCHA_END: javascript.read_mocha,
        tap.TAP_PLAN: tap.read_tap,
        tap.SPEC_END: tap.read_spec,
        compiled.GO_END: compiled.read_go,
        compiled.CARGO_END: compiled.read_cargo,
    }
    present = {sign for block in blocks(log) for sign in readers if _has_line(f"\n{block}", sign)}
    tally = Tally()
    try:
        for sign, read in readers.items():
            if sign in present:
                read(lines(log), tally)
    except Incomplete:
        return None
    return tally.results() if tally.reported else None


def _has_line(text: str, pattern: str) -> bool:
    # A leading newline lets the engine skip from line to line, which `^` does not.
    return re.search(f"\n(?:{pattern})", text, re.MULTILINE) is not None


@dataclass(frozen=True)
class Runner:
    name: str


class Report:
    """One run of one check."""

    def __init__(self, check: Check, tree: Tree, folder: Path) -> None:
        self.command = check.command
        self.env = reporting_env(folder)
        self._folder = folder

    def read(self, log: Path, checkout: Path, root: Path) -> Results | None:
        return read_results(log, self._folder)

    def output(self, log: Path) -> str | None:
        return None


def runners_of(check: Check, tree: Tree) -> list[Runner]:
    names = {name: name for name in ("pytest", "unittest", "jest", "vitest", "mocha")}
    names |= {"go": "go test", "cargo": "cargo test"}
    programs = define([check], tree).programs
    return [Runner(name) for program, name in names.items() if program in programs]


def misses_coverage(output: str) -> bool:
    return re.search(r"(?i)coverage.*(not met|does not meet|not reached|less than fail-under)", output) is not None
