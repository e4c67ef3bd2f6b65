"""pytest and unittest."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from remit.projects.runners.tally import Incomplete, Tally, counts

PYTEST_END = r"(?:=+ )?((?:\d+ [a-z]+(?: [a-z]+)?(?:, )?)+|no tests ran) in [\d.]+(?:s| seconds)\b"
_END = re.compile(PYTEST_END)
_START = re.compile(r"=+ test session starts =+")
_SECTION = re.compile(r"=+ (ERRORS|FAILURES|PASSES|short test summary info) =+")
_FAILURE = re.compile(r"(?:FAILED|ERROR|SUBFAIL(?:ED)?(?:.*?[\])])?) ([^\s(].*)")
_PASS = re.compile(r"(\S.*::.*) PASSED(?: +\[[ \d/%]+\])?|\[gw\d+\] \[[ \d/%]+\] PASSED (.*)")
_STOPPED = re.compile(r"!+ (?:\S*Interrupt|stopping after|_pytest.outcomes.Exit)|INTERNALERROR>")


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


def read_pytest(lines: Iterable[str], tally: Tally, noted: Iterable[str]) -> None:
    """`noted` holds the ids that the plugin saw pass, in all of the log's sessions."""
    total = Counter[str]()
    failed: list[str] = []
    passed: list[str] = []
    for session, counted in _outermost_sessions(lines):
        if session.stopped or len(session.failed) < counted["failed"] + counted["error"] + counted["errors"]:
            raise Incomplete
        total += counted
        failed += dict.fromkeys(session.failed)
        passed += session.passed
    if len(passed) != total["passed"]:
        passed = [name for name, _ in zip(noted, range(total["passed"] + 1), strict=False)]
    # A test whose teardown breaks is counted twice, as passed and as an error.
    twice = Counter(passed) & Counter(failed)
    tally.add_run(
        passed=total["passed"] - twice.total(),
        skipped=total["skipped"] + total["xfailed"] + total["xpassed"],
        failed=failed,
        named=list((Counter(passed) - twice).elements()),
    )


def _outermost_sessions(lines: Iterable[str]) -> Iterable[tuple[_Session, Counter[str]]]:
    """Sessions that a test started show up in its captured output. They are not the check's own."""
    stack: list[_Session] = []
    for line in lines:
        if end := _END.match(line):
            session = stack.pop() if stack else _Session()
            if not stack:
                yield session, counts(end[1])
            continue
        if _opens_session(line, stack[-1] if stack else None):
            stack.append(_Session())
        if len(stack) > 100:
            raise Incomplete
        if stack:
            stack[-1].read(line)
    if stack:
        raise Incomplete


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


UNITTEST_END = r"Ran (\d{1,9}) tests? in [\d.]+s"
_RAN = re.compile(UNITTEST_END)
_CASE = re.compile(r"(?:(FAIL|ERROR|UNEXPECTED SUCCESS): )?([\w.]+) \(([\w.]+)\)")
_VERDICT = re.compile(r"(?:OK|FAILED|NO TESTS RAN)(?: \((.*)\))?")
_FIXTURES = (".setUpClass", ".tearDownClass", ".setUpModule", ".tearDownModule")


def read_unittest(lines: Iterable[str], tally: Tally) -> None:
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
        elif end := _RAN.fullmatch(line):
            ran = int(end[1])
        elif ran is not None and (verdict := _VERDICT.fullmatch(line)):
            _add_unittest_run(tally, ran, verdict[1] or "", failed, passed)
            failed, passed, running, ran = [], [], "", None
        previous = line
    if failed or passed:
        raise Incomplete


def _case_id(case: re.Match[str]) -> str:
    _, name, owner = case.groups()
    if owner.startswith("unittest.loader._FailedTest"):
        return name
    return owner if owner.endswith(f".{name}") else f"{owner}.{name}"


def _add_unittest_run(tally: Tally, ran: int, verdict: str, failed: list[str], passed: list[str]) -> None:
    counted = Counter({word: int(n) for word, n in re.findall(r"([a-z][a-z ]*)=(\d{1,9})", verdict)})
    if len(failed) < counted["failures"] + counted["errors"] + counted["unexpected successes"]:
        raise Incomplete
    tests = list(dict.fromkeys(failed))  # each failing subTest is listed under its test's id
    skipped = counted["skipped"] + counted["expected failures"]
    remaining = ran - skipped - sum(not name.endswith(_FIXTURES) for name in tests)
    tally.add_run(passed=max(remaining, len(passed)), skipped=skipped, failed=tests, named=passed)
