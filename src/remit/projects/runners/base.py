"""The base class of test runners, and what it is given before and after a check runs."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from remit.domain.check import Check
from remit.projects.runners.files import File, find, lines, split
from remit.projects.runners.tally import IncompleteReport, Outcome, Tally
from remit.projects.shell import Step
from remit.projects.splice import Settings
from remit.projects.tree import Tree

Reader = Callable[[Iterable[str], Tally], None]

STARTED = "started"
_OUTCOMES: dict[str, Outcome] = {"passed": "passed", "failed": "failed", "skipped": "skipped"}


@dataclass
class Launch:
    """A check that is about to start. Runners may change its command and variables."""

    check: Check
    tree: Tree
    folder: Path
    command: str
    env: dict[str, str] = field(default_factory=dict)

    def add(self, variable: str, value: str) -> None:
        if value not in (before := self.env.get(variable, "")):
            self.env[variable] = (":" if variable.endswith("PATH") else " ").join(filter(None, (before, value)))

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        with path.open("x", encoding="utf-8") as file:  # exclusively, so never through a link
            file.write(text)
        return path


@dataclass(frozen=True)
class Run:
    """The log and the files that a check left."""

    log: Path
    folder: Path
    checkout: Path
    tree: Tree
    steps: Sequence[Step] = ()
    """The check's steps that start this runner."""

    def written(self, glob: str) -> list[File]:
        """Return the matching untracked files in the checkout that this run wrote."""
        try:
            started = os.lstat(self.folder / STARTED).st_ctime_ns
        except OSError:
            return []
        return find(self.checkout, glob, lambda path, stat: stat.st_ctime_ns >= started and path not in self.tree.paths)

    def log_matches(self, pattern: str) -> bool:
        return any(map(re.compile(pattern).search, lines(self.log)))

    def has_option(self, pattern: str) -> bool:
        return any(re.match(pattern, word) for step in self.steps for word in step.arguments)


class Runner:
    name: str
    commands: tuple[str, ...] = ()
    """Each is a program that starts it, and the words that must be among the arguments."""
    wrappers: tuple[str, ...] = ()
    """Programs that projects commit in order to start it. Any other tracked script of its name is not the runner."""
    marker = ""
    """A pattern for paths. Where a command leads to no known runner, such a file shows that this one may run."""
    always = False
    """It is prepared for every check, because that disturbs no other program."""
    settings = Settings()
    narrows_to = ""
    """A pattern for the test files that it can be pointed at."""
    keeps_operands = False
    """When narrowed, the folders that its command names stay."""
    reports = ""
    """A glob for its reports, in the folder that the check is given."""
    writes_in_checkout = False
    """Its reports are in the checkout instead."""
    quotes_other_runners = False
    """Its tests are programs whose output it repeats, so the log is no source of other runners' results."""

    def starts(self, step: Step, tree: Tree) -> bool:
        is_tracked = "/" in step.words[0] and step.path(step.words[0]) in tree.paths
        if is_tracked and step.program not in self.wrappers and "node_modules/" not in step.words[0]:
            return False
        commands = (command.split() for command in self.commands)
        return any(step.program == program and set(words) <= set(step.arguments) for program, *words in commands)

    def prepare(self, launch: Launch) -> None:
        """Set up the launch so that the runner reports each test by name."""

    def find_reports(self, run: Run) -> list[File]:
        if self.writes_in_checkout:
            return run.written(self.reports)
        return find(run.folder, self.reports) if self.reports else []

    def read(self, reports: Sequence[File], run: Run, tally: Tally) -> None:
        """Add reports to the tally. By default they are `outcome<tab>id` lines, then `finished` or `stopped`."""
        for report in reports:
            *notes, end = list(split(report.text)) or [""]
            if end not in ("finished", "stopped"):
                raise IncompleteReport
            tally.reported = True
            tally.stopped_early |= end == "stopped"
            for note in notes:
                outcome, _, name = note.partition("\t")
                tally.add(name, _OUTCOMES.get(outcome, "failed"))

    def log_readers(self, run: Run) -> dict[str, Reader]:
        """Return the readers for a run with no report. Each is used if a line of the log matches its key."""
        return {}

    def output(self, log: Path) -> str | None:
        """Return the log as readable text, if it is this runner's machine-readable output."""
        return None

    def select(self, step: Step, tests: list[str]) -> list[str]:
        """Return the arguments that run only these test files, or none if that cannot be done."""
        return [f"./{test}" if test.startswith("-") else test for test in tests]
