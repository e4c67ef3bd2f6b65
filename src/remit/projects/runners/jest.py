"""Jest, by its JSON report."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Iterable, Sequence

from remit.projects.runners.base import Launch, Reader, Run
from remit.projects.runners.files import File
from remit.projects.runners.node import NodeRunner, Outline, one_name_per_test, script_behind
from remit.projects.runners.tally import IncompleteReport, Outcome, Tally, counts
from remit.projects.shell import is_simple, steps
from remit.projects.splice import Settings
from remit.projects.tree import join

_SUMMARY = re.compile(r"Tests: +(.*\d+ total)")
_FILE = re.compile(r" ?(PASS|FAIL) +(\S.*?)(?: \([\d.]+ m?s.*\))?")
_SUITES = re.compile(r"Test Suites: (.*)")
_UNLOADED = "Test suite failed to run"
_OUTCOMES: dict[str, Outcome] = {"passed": "passed", "failed": "failed"}
_HOOK = r"""
const theirs = /^--($|json|output-?file|watch|list-?tests|show-?config|clear-?cache|version|help)/i
if (started(/(\/jest(?:-cli)?)\/bin\/jest\.js$/) && !args.some((arg) => theirs.test(arg))) {
  const before = process.argv
  process.argv = [...before, '--json', `--outputFile=${begin('jest')}`]
  process.nextTick(() => { process.argv = before }) // Jest has read them by then, and tests must not
}
"""


class Jest(NodeRunner):
    name = "Jest"
    commands = ("jest",)
    settings = Settings("jest.config.* jest.setup.* jest-preset.*", {"package.json": "jest"})
    reports = "jest-*"
    hook = _HOOK

    def prepare(self, launch: Launch) -> None:
        super().prepare(launch)
        # A script that sets NODE_OPTIONS, as ES modules need, drops the hook.
        script = script_behind(launch.command, join(launch.check.cwd), launch.tree) or launch.command
        drops_hook = "NODE_OPTIONS=" in script and not re.search(r"\$\{?NODE_OPTIONS| --( |$|json|output)", script)
        if drops_hook and is_simple(script) and [step.program for step in steps(script, ".")] == ["jest"]:
            report = shlex.quote(f"--outputFile={launch.folder}/jest-1")
            launch.command += f"{' --' if launch.command.startswith('npm ') else ''} --json {report}"

    def read(self, reports: Sequence[File], run: Run, tally: Tally) -> None:
        try:
            for report in reports:
                _read_json(report.text, tally)
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise IncompleteReport from error

    def log_readers(self, run: Run) -> dict[str, Reader]:
        return {_SUMMARY.pattern: _read_log}


def _read_json(text: str, tally: Tally) -> None:
    report = json.loads(text)
    if report["wasInterrupted"] or len(report["testResults"]) < report["numTotalTestSuites"]:
        raise IncompleteReport
    tally.reported = True
    for file in sorted(report["testResults"], key=lambda file: str(file["name"])):
        tests = file["assertionResults"]
        for test in tests:
            name = " › ".join([file["name"], *test["ancestorTitles"], test["title"]])
            tally.add(name, _OUTCOMES.get(test["status"], "skipped"))
        is_explained = any(test["status"] == "failed" for test in tests) and _UNLOADED not in file["message"]
        if file["status"] == "failed" and not is_explained:
            tally.add(str(file["name"]), "failed")


def _read_log(lines: Iterable[str], tally: Tally) -> None:
    failures: dict[str, list[str]] = {}
    passed: list[str] = []
    file, outline, suites = "", Outline(), ""
    for line in lines:
        if heading := _FILE.fullmatch(line):
            file, outline = heading[2].removeprefix("./"), Outline()
            if heading[1] == "FAIL":
                failures[file] = []  # a long run repeats its failures at the end
        elif line.startswith("  ● ") and file in failures and line != "  ● Console":
            failures[file].append(line.removeprefix("  ● "))
        elif summary := _SUITES.fullmatch(line):
            suites = summary[1]
        elif summary := _SUMMARY.fullmatch(line):
            _add_run(tally, counts(suites), counts(summary[1]), failures, passed)
            failures, passed, file = {}, [], ""
        elif file and (names := outline.passed(line)):
            passed.append(" › ".join([file, *names]))
    if failures:
        raise IncompleteReport


def _add_run(
    tally: Tally, suites: Counter[str], tests: Counter[str], failures: dict[str, list[str]], passed: list[str]
) -> None:
    if suites["failed"] + suites["passed"] + suites["skipped"] < suites["total"] or suites["failed"] > len(failures):
        raise IncompleteReport
    failed = [f"{file} › {name}" for file, names in failures.items() for name in names if name != _UNLOADED]
    unloaded = [file for file, names in failures.items() if _UNLOADED in names or not names]
    tally.add_run(
        passed=tests["passed"],
        skipped=tests["skipped"] + tests["todo"],
        failed=[*one_name_per_test(failed, tests["failed"]), *unloaded],
        named=passed,
    )
