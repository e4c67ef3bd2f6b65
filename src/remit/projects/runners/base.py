"""What a test runner's file says of it, and what it is given before and after a check's run."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from remit.domain.check import Check
from remit.projects.runners.files import File, find, lines, split
from remit.projects.runners.tally import Incomplete, Outcome, Tally
from remit.projects.shell import Step
from remit.projects.splice import Settings
from remit.projects.tree import Tree

Reader = Callable[[Iterable[str], Tally], None]

STARTED = "started"
_OUTCOMES: dict[str, Outcome] = {"passed": "passed", "failed": "failed", "skipped": "skipped"}


@dataclass
class Launch:
    """How a check is about to be started."""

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
    """What a check left behind."""

    log: Path
    folder: Path
    checkout: Path
    tree: Tree
    steps: Sequence[Step] = ()
    """The steps that start the runner that is reading."""

    def written(self, glob: str) -> list[File]:
        """The files in the checkout that match, that git does not track, and that this very run wrote."""
        try:
            started = os.lstat(self.folder / STARTED).st_ctime_ns
        except OSError:
            return []
        return find(self.checkout, glob, lambda path, it: it.st_ctime_ns >= started and path not in self.tree.paths)

    def says(self, pattern: str) -> bool:
        return any(map(re.compile(pattern).search, lines(self.log)))

    def has_option(self, pattern: str) -> bool:
        return any(re.match(pattern, word) for step in self.steps for word in step.arguments)


class Runner:
    name: str
    commands: tuple[str, ...] = ()
    """Each is a program that starts it, and the words that must be among the arguments."""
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
        commands = (command.split() for command in self.commands)
        return any(step.program == program and set(words) <= set(step.arguments) for program, *words in commands)

    def prepare(self, launch: Launch) -> None:
        """Make it name its tests."""

    def find_reports(self, run: Run) -> list[File]:
        if self.writes_in_checkout:
            return run.written(self.reports)
        return find(run.folder, self.reports) if self.reports else []

    def read(self, reports: Sequence[File], run: Run, tally: Tally) -> None:
        """By default, a hook's notes: `outcome<tab>id` for each test, then `finished` or `stopped`."""
        for report in reports:
            *notes, end = list(split(report.text)) or [""]
            if end not in ("finished", "stopped"):
                raise Incomplete
            tally.reported = True
            tally.stopped_early |= end == "stopped"
            for note in notes:
                outcome, _, name = note.partition("\t")
                tally.add(name, _OUTCOMES.get(outcome, "failed"))

    def log_readers(self, run: Run) -> dict[str, Reader]:
        """For a run with no report: each reader, under a pattern for the line that shows it to be needed."""
        return {}

    def output(self, log: Path) -> str | None:
        """Readable text, if the log is this runner's output for machines."""
        return None

    def select(self, step: Step, tests: list[str]) -> list[str]:
        """The arguments that run these test files alone. Empty if there are none."""
        return [f"./{test}" if test.startswith("-") else test for test in tests]
