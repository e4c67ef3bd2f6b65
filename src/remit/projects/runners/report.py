"""Prepares the runners that a check reaches, and reads what they report."""

import re
import shlex
from collections import Counter
from dataclasses import replace
from pathlib import Path

from remit.domain.check import Check
from remit.domain.results import Results
from remit.projects.definition import define
from remit.projects.later_steps import later_steps
from remit.projects.runners.base import STARTED, Launch, Run, Runner
from remit.projects.runners.files import blocks, lines
from remit.projects.runners.junit import read_junit
from remit.projects.runners.table import RUNNERS
from remit.projects.runners.tally import IncompleteReport, Tally
from remit.projects.shell import Step
from remit.projects.tree import Tree, join


class Report:
    """One run of one check."""

    command: str
    """What to run in place of the check's command."""
    env: dict[str, str]
    """Variables to add."""

    def __init__(self, check: Check, tree: Tree, folder: Path) -> None:
        """`folder` is new and empty, and the check can write in it at that path."""
        self._check, self._tree, self._folder = check, tree, folder
        self._steps = {} if check.results else runners_of(check, tree)
        marked = (runner for runner in RUNNERS if _has_marker(runner, tree))
        likely = self._steps if self._steps or check.results else list(marked)
        self._prepared = [runner for runner in RUNNERS if runner.always or runner in likely]
        launch = Launch(check, tree, folder, check.command)
        for runner in self._prepared:
            runner.prepare(launch)
        self.command, self.env = launch.command, launch.env
        if check.results or any(runner.writes_in_checkout for runner in self._prepared):
            # Older files are an earlier check's. The pause outlasts one tick of the clock that stamps files.
            self.command = f"sleep 0.02 2>/dev/null; : >{shlex.quote(str(folder / STARTED))}; {self.command}"

    def read(self, log: Path, checkout: Path, root: Path) -> Results | None:
        """Return the results, or None if there are none or some may be missing. `checkout` was mounted at `root`."""
        run, cwd = Run(log, self._folder, checkout, self._tree), join(self._check.cwd)
        tally = Tally((str(root / cwd), str(root)))
        try:
            if self._check.results:
                read_junit(run.written(join(cwd, self._check.results)), tally)
            else:
                self._read_runners(run, tally)
        except (IncompleteReport, OSError):
            return None
        return tally.results() if tally.reported else None

    def output(self, log: Path) -> str | None:
        """Return the log as readable text, if it is machine-readable output."""
        return next(filter(None, (runner.output(log) for runner in self._prepared)), None)

    def _read_runners(self, run: Run, tally: Tally) -> None:
        runs = {runner: replace(run, steps=self._steps.get(runner, ())) for runner in RUNNERS}
        readers = {runner: runner.log_readers(runs[runner]) for runner in RUNNERS}
        summaries = _count_lines(run.log, {pattern for patterns in readers.values() for pattern in patterns})
        seen = {runner: sum(summaries[pattern] for pattern in readers[runner]) for runner in RUNNERS}
        for runner in self._prepared:
            if reports := runner.find_reports(runs[runner]):
                # Where a step dropped the hook, only the log has every run. A crash still shows in the reports.
                is_whole = len(reports) >= min(len(runs[runner].steps), seen[runner])
                runner.read(reports, runs[runner], tally if is_whole else Tally())
                if is_whole:
                    seen[runner], readers[runner] = len(reports), {}
        if quoting := [runner for runner in RUNNERS if runner.quotes_other_runners and seen[runner]]:
            readers = {runner: readers[runner] for runner in (*quoting, *self._steps)}
        for pattern, read in dict(pair for patterns in readers.values() for pair in patterns.items()).items():
            if summaries[pattern]:
                read(lines(run.log), tally)
        # In `pytest && jest`, a known failure hides the second step, unless the gate can run that alone.
        reported = {step for runner, found in self._steps.items() for step in found[: seen[runner]]}
        if tally.results().failed and any(step not in reported for found in self._steps.values() for step in found):
            tally.stopped_early |= not later_steps(self._check, self._tree).complete


def runners_of(check: Check, tree: Tree) -> dict[Runner, list[Step]]:
    """Return the runners that the command reaches through make, npm and scripts, with the steps that start each."""
    programs = define([check], tree).programs
    return {runner: found for runner in RUNNERS if (found := [step for step in programs if runner.starts(step, tree)])}


def _count_lines(log: Path, patterns: set[str]) -> Counter[str]:
    found = Counter[str]()
    for block in blocks(log):
        text = f"\n{block}"  # a leading newline lets the engine skip from line to line, which `^` does not
        for pattern in patterns:
            found[pattern] += sum(1 for _ in re.finditer(f"\n(?:{pattern})", text, re.MULTILINE))
    return found


def _has_marker(runner: Runner, tree: Tree) -> bool:
    return bool(runner.marker) and any(map(re.compile(runner.marker).fullmatch, tree.paths))
