"""bun test, by its log. Its JUnit report leaves out a file that cannot load."""

import re
from collections import Counter
from collections.abc import Iterable

from remit.projects.runners.base import Reader, Run, Runner
from remit.projects.runners.node import SCRIPT
from remit.projects.runners.tally import IncompleteReport, Tally, counts
from remit.projects.shell import Step
from remit.projects.tree import Tree

_SUMMARY = r"Ran \d+ tests? across \d+ files?\."
_FILE = re.compile(rf"(?:::group::)?({SCRIPT}):")
_TEST = re.compile(r"\((pass|fail|skip|todo)\) (.*?)(?: \[[\d.]+m?s\])?")
_COUNT = re.compile(r" *\d+ (pass|fail|skip|todo|errors?)")
_RECAP = re.compile(r"\d+ tests? (failed|skipped|todo):")


class Bun(Runner):
    name = "bun test"
    narrows_to = SCRIPT

    def starts(self, step: Step, tree: Tree) -> bool:
        return step.program == "bun" and step.operands()[:1] == ["test"]  # `bun run test` runs a script

    def log_readers(self, run: Run) -> dict[str, Reader]:
        return {_SUMMARY: _read_log}


def _read_log(lines: Iterable[str], tally: Tally) -> None:
    file, counted = "", Counter[str]()
    named: dict[str, list[str]] = {"pass": [], "fail": [], "skip": [], "todo": []}
    for line in lines:
        if heading := _FILE.fullmatch(line):
            file = heading[1]
        elif _RECAP.fullmatch(line):
            file = ""
        elif file and (test := _TEST.fullmatch(line)):
            named[test[1]].append(f"{file} > {test[2]}")
        elif file and line == "# Unhandled error between tests":
            named["fail"].append(file)
        elif _COUNT.fullmatch(line):
            counted += counts(line)
        elif re.match(_SUMMARY, line):
            if len(named["fail"]) < max(counted["fail"], counted["error"] + counted["errors"]):
                raise IncompleteReport
            skipped = counted["skip"] + counted["todo"]
            tally.add_run(passed=counted["pass"], skipped=skipped, failed=named["fail"], named=named["pass"])
            file, counted, named = "", Counter(), {outcome: [] for outcome in named}
        tally.stopped_early |= line.startswith("Bailed out after")
    if any(named.values()):
        raise IncompleteReport
