"""pytest. A plugin notes the tests that pass, and the log names those that fail."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

from remit.projects.runners.base import Launch, Reader, Run, Runner
from remit.projects.runners.files import File, lines
from remit.projects.runners.python import add_module, wrapper_script
from remit.projects.runners.tally import IncompleteReport, Tally, counts
from remit.projects.shell import Step
from remit.projects.splice import Settings
from remit.projects.tree import Tree

_SUMMARY = re.compile(r"(?:=+ )?((?:\d+ [a-z]+(?: [a-z]+)?(?:, )?)+|no tests ran) in [\d.]+(?:s| seconds)\b")
_START = re.compile(r"=+ test session starts =+")
_SECTION = re.compile(r"=+ (ERRORS|FAILURES|PASSES|short test summary info) =+")
_FAILURE = re.compile(r"(?:FAILED|ERROR|SUBFAIL(?:ED)?(?:.*?[\])])?) ([^\s(].*)")
_PASS = re.compile(r"(\S.*::.*) PASSED(?: +\[[ \d/%]+\])?|\[gw\d+\] \[[ \d/%]+\] PASSED (.*)")
_STOPPED = re.compile(r"!+ (?:\S*Interrupt|stopping after|_pytest.outcomes.Exit)|INTERNALERROR>")


class Pytest(Runner):
    name = "pytest"
    commands = ("pytest", "py.test")
    always = True
    settings = Settings(
        "pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini tox.toml noxfile.py .coveragerc",
        {
            "pyproject.toml": "tool.pytest tool.tox tool.coverage"
            " project.entry-points.pytest11 tool.poetry.plugins.pytest11 project.scripts.pytest",
            "setup.cfg": "tool:pytest pytest tox:* testenv* aliases coverage:*",
        },
    )
    narrows_to = r".*\.py"
    reports = "running-*"

    def starts(self, step: Step, tree: Tree) -> bool:
        return super().starts(step, tree) or "pytest" in wrapper_script(step, tree)

    def prepare(self, launch: Launch) -> None:
        add_module(launch, "remit_report", "pytest_plugin.py")
        # An entry point, because `-p` would fail any command that sets a PYTHONPATH of its own.
        launch.write("remit_report-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: remit-report\nVersion: 1\n")
        launch.write("remit_report-1.dist-info/entry_points.txt", "[pytest11]\nremit_report = remit_report\n")

    def read(self, reports: Sequence[File], run: Run, tally: Tally) -> None:
        raise IncompleteReport  # only a crash leaves that file behind

    def log_readers(self, run: Run) -> dict[str, Reader]:
        return {_SUMMARY.pattern: partial(_read_log, noted=lines(run.folder / "passed"))}


@dataclass
class _Session:
    section: str = ""
    stopped: bool = False
    failed: list[str] = field(default_factory=list)
    passed: list[str] = field(default_factory=list)

    def read(self, line: str) -> None:
        if section := _SECTION.fullmatch(line):
            self.section = section[1]
        elif _STOPPED.match(line):
            self.stopped = True
        elif self.section.startswith("short") and (failure := _FAILURE.fullmatch(line)):
            self.failed.append(_node_id(failure[1]))
        elif not self.section and " PASSED" in line and (passed := _PASS.fullmatch(line)):
            self.passed.append(passed[1] or passed[2])


def _read_log(lines: Iterable[str], tally: Tally, noted: Iterable[str]) -> None:
    """`noted` holds the ids that the plugin saw pass, in all of the log's sessions."""
    total = Counter[str]()
    failed: list[str] = []
    passed: list[str] = []
    for session, counted in _outermost_sessions(lines):
        if session.stopped or len(session.failed) < counted["failed"] + counted["error"] + counted["errors"]:
            raise IncompleteReport
        total += counted
        failed += dict.fromkeys(session.failed)
        passed += session.passed
    if len(passed) != total["passed"]:
        passed = list(islice(noted, total["passed"] + 1))  # One more is enough to show that there are too many.
    # A test whose teardown breaks is counted twice, as passed and as an error.
    twice = Counter(passed) & Counter(failed)
    tally.add_run(
        passed=total["passed"] - twice.total(),
        skipped=total["skipped"] + total["xfailed"] + total["xpassed"],
        failed=failed,
        named=list((Counter(passed) - twice).elements()),
    )


def _outermost_sessions(lines: Iterable[str]) -> Iterable[tuple[_Session, Counter[str]]]:
    """Yield the check's own sessions, without those that a test started, which show in its captured output."""
    stack: list[_Session] = []
    for line in lines:
        if end := _SUMMARY.match(line):
            session = stack.pop() if stack else _Session()
            if not stack:
                yield session, counts(end[1])
            continue
        if _opens_session(line, stack[-1] if stack else None):
            stack.append(_Session())
        if len(stack) > 100:
            raise IncompleteReport
        if stack:
            stack[-1].read(line)
    if stack:
        raise IncompleteReport


def _opens_session(line: str, current: _Session | None) -> bool:
    if line.startswith("="):
        if _START.fullmatch(line):
            return True
        section = _SECTION.fullmatch(line)  # with -q, a session has no heading
        return bool(section and (current is None or (section[1] == "ERRORS" and current.section)))
    is_progress = line.endswith("%]") and re.fullmatch(r"[.FEsxXRu,-]+ +\[ *\d+%\]", line) is not None
    return is_progress and (current is None or bool(current.section))


def _node_id(text: str) -> str:
    """Cut the message off `id - message`, where the id's parameters may hold ` - ` too."""
    for dash in re.finditer(" - ", text):
        name = text[: dash.start()]
        if "[" not in name.partition("::")[2] or name.endswith("]"):
            return name
    return text
