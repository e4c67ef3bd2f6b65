"""unittest, and what is built on it: Django's test command, and a project's own `runtests.py`."""

import re
from collections import Counter
from collections.abc import Iterable

from remit.projects.runners.base import Launch, Reader, Run, Runner
from remit.projects.runners.python import add_module, wrapper_script
from remit.projects.runners.tally import IncompleteReport, Tally
from remit.projects.shell import Step
from remit.projects.tree import Tree, name_of

_SUMMARY = re.compile(r"Ran (\d{1,9}) tests? in [\d.]+s")
_CASE = re.compile(r"(?:(FAIL|ERROR|UNEXPECTED SUCCESS): )?([\w.]+) \(([\w.]+)\)")
_VERDICT = re.compile(r"(?:OK|FAILED|NO TESTS RAN)(?: \((.*)\))?")
_FIXTURES = (".setUpClass", ".tearDownClass", ".setUpModule", ".tearDownModule")


class Unittest(Runner):
    name = "unittest"
    commands = ("unittest", "django test", "django-admin test", "manage.py test")
    wrappers = ("manage.py",)
    marker = r".*\.py"
    narrows_to = r".*\.py"
    keeps_operands = True
    reports = "unittest-*"

    def starts(self, step: Step, tree: Tree) -> bool:
        if step.program in ("python", "coverage") and {"manage.py", "test"} <= set(map(name_of, step.arguments)):
            return True
        return super().starts(step, tree) or bool(re.search("unittest|django", wrapper_script(step, tree)))

    def prepare(self, launch: Launch) -> None:
        add_module(launch, "sitecustomize", "unittest_startup.py")

    def log_readers(self, run: Run) -> dict[str, Reader]:
        return {_SUMMARY.pattern: _read_log}

    def select(self, step: Step, tests: list[str]) -> list[str]:
        if step.program != "unittest":
            return []
        operands = step.operands("-s", "--start-directory", "-t", "--top-level-directory")
        if operands == ["discover"]:  # its start folder decides how tests import, and it takes one pattern
            return ["-p", name_of(tests[0])] if len(tests) == 1 else []
        return [] if operands else super().select(step, tests)


def _read_log(lines: Iterable[str], tally: Tally) -> None:
    failed: list[str] = []
    passed: list[str] = []
    running, previous, ran = "", "", None
    for line in lines:
        case = _CASE.match(line)
        if case and case[1] and previous.startswith("====="):
            failed.append(_case_id(case))
        elif case and not case[1]:
            running = _case_id(case)
        if running and (line == "ok" or line.endswith(" ... ok")):
            passed.append(running)
            running = ""
        elif end := _SUMMARY.fullmatch(line):
            ran = int(end[1])
        elif ran is not None and (verdict := _VERDICT.fullmatch(line)):
            _add_run(tally, ran, verdict[1] or "", failed, passed)
            failed, passed, running, ran = [], [], "", None
        previous = line
    if failed or passed:
        raise IncompleteReport


def _case_id(case: re.Match[str]) -> str:
    _, name, owner = case.groups()
    if owner.startswith("unittest.loader._FailedTest"):
        return name
    return owner if owner.endswith(f".{name}") else f"{owner}.{name}"


def _add_run(tally: Tally, ran: int, verdict: str, failed: list[str], passed: list[str]) -> None:
    counted = Counter({word: int(n) for word, n in re.findall(r"([a-z][a-z ]*)=(\d{1,9})", verdict)})
    if len(failed) < counted["failures"] + counted["errors"] + counted["unexpected successes"]:
        raise IncompleteReport
    tests = list(dict.fromkeys(failed))  # each failing subTest is listed under its test's id
    skipped = counted["skipped"] + counted["expected failures"]
    remaining = ran - skipped - sum(not name.endswith(_FIXTURES) for name in tests)
    tally.add_run(passed=max(remaining, len(passed)), skipped=skipped, failed=tests, named=passed)
