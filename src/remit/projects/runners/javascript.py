"""Jest, Vitest and Mocha, with their default and verbose reporters."""

import re
from collections import Counter
from collections.abc import Iterable

from remit.projects.runners.tally import Incomplete, Tally, counts

_TICK = re.compile(r" +[✓✔√] (.*?)(?: \(\d+(?:\.\d+)? ?m?s\))?")


class _Outline:
    """Follows a report that indents tests under their suites."""

    def __init__(self) -> None:
        self._suites: list[str] = []

    def passed(self, line: str) -> list[str] | None:
        """The suites and the name of the test that this line ticks off."""
        depth, odd = divmod(len(line) - len(line.lstrip(" ")), 2)
        if odd or not 0 < depth <= len(self._suites) + 1:
            return None  # something that a test printed
        del self._suites[depth - 1 :]
        if tick := _TICK.fullmatch(line):
            return [*self._suites, tick[1]]
        self._suites.append(line.strip())
        return None


JEST_END = r"Tests: +(.*\d+ total)"
_JEST_FILE = re.compile(r" ?(PASS|FAIL) +(\S.*?)(?: \([\d.]+ m?s.*\))?")
_JEST_SUITES = re.compile(r"Test Suites: (.*)")
_JEST_END = re.compile(JEST_END)
_UNLOADED = "Test suite failed to run"


def read_jest(lines: Iterable[str], tally: Tally) -> None:
    failures: dict[str, list[str]] = {}
    passed: list[str] = []
    file, outline, suites = "", _Outline(), ""
    for line in lines:
        if heading := _JEST_FILE.fullmatch(line):
            file, outline = heading[2].removeprefix("./"), _Outline()
            if heading[1] == "FAIL":
                failures[file] = []  # a long run repeats its failures at the end
        elif line.startswith("  ● ") and file in failures and line != "  ● Console":
            failures[file].append(line.removeprefix("  ● "))
        elif summary := _JEST_SUITES.fullmatch(line):
            suites = summary[1]
        elif summary := _JEST_END.fullmatch(line):
            _add_jest_run(tally, counts(suites), counts(summary[1]), failures, passed)
            failures, passed, file = {}, [], ""
        elif file and (names := outline.passed(line)):
            passed.append(" › ".join([file, *names]))
    if failures:
        raise Incomplete


def _add_jest_run(
    tally: Tally, suites: Counter[str], tests: Counter[str], failures: dict[str, list[str]], passed: list[str]
) -> None:
    if suites["failed"] + suites["passed"] + suites["skipped"] < suites["total"] or suites["failed"] > len(failures):
        raise Incomplete
    failed = [f"{file} › {name}" for file, names in failures.items() for name in names if name != _UNLOADED]
    unloaded = [file for file, names in failures.items() if _UNLOADED in names or not names]
    tally.add_run(
        passed=tests["passed"],
        skipped=tests["skipped"] + tests["todo"],
        failed=[*_one_each(failed, tests["failed"]), *unloaded],
        named=passed,
    )


def _one_each(names: list[str], expected: int) -> list[str]:
    """A name repeats when its test has several errors, and when several tests share it."""
    if len(names) < expected:
        raise Incomplete
    distinct = list(dict.fromkeys(names))
    return distinct if len(distinct) >= expected else names


VITEST_END = r" +Tests  (no tests|.*\(\d+\))"
_VITEST_END = re.compile(VITEST_END)
_VITEST_FILES = re.compile(r" +Test Files  (.*\(\d+\))")
_VITEST_SECTION = re.compile(r"⎯+ (Failed Suites|Failed Tests|Unhandled Errors) .*")
_VITEST_FAILURE = re.compile(r" FAIL  +(.*?)(?: \[ .* \])?")
_VITEST_PASS = re.compile(r" ✓ (\S+\.[cm]?[jt]sx? > .*?)(?: \d+ms)?")


def read_vitest(lines: Iterable[str], tally: Tally) -> None:
    failures: dict[str, list[str]] = {}
    passed: list[str] = []
    section, files = "", Counter[str]()
    for line in lines:
        if heading := _VITEST_SECTION.fullmatch(line):
            section = heading[1]
            failures[section] = []
        elif section and (failure := _VITEST_FAILURE.fullmatch(line)):
            failures[section].append(failure[1])
        elif tick := _VITEST_PASS.fullmatch(line):
            passed.append(tick[1])
        elif summary := _VITEST_FILES.fullmatch(line):
            files = _all_accounted_for(summary[1])
        elif summary := _VITEST_END.fullmatch(line):
            tests = _all_accounted_for(summary[1])
            failed = _one_each(failures.get("Failed Tests", []), tests["failed"])
            failed += dict.fromkeys(failures.get("Failed Suites", []))
            if "Unhandled Errors" in failures or len({f.partition(" > ")[0] for f in failed}) < files["failed"]:
                raise Incomplete
            skipped = tests["skipped"] + tests["todo"] + tests["expected"]
            tally.add_run(passed=tests["passed"], skipped=skipped, failed=failed, named=passed)
            failures, passed, section = {}, [], ""
    if failures:
        raise Incomplete


def _all_accounted_for(summary: str) -> Counter[str]:
    """`1 failed (3)` means that two never ran."""
    total = re.search(r"\((\d{1,9})\)$", summary)
    if total and counts(summary).total() < int(total[1]):
        raise Incomplete
    return counts(summary)


MOCHA_END = r"  (\d{1,9}) passing \(\d+\w+\)"
_MOCHA_END = re.compile(MOCHA_END)
_MOCHA_COUNT = re.compile(r"  (\d{1,9}) (pending|failing)")


def read_mocha(lines: Iterable[str], tally: Tally) -> None:
    passed: list[str] = []
    outline = _Outline()
    awaited = range(0)  # the numbers of the failures that are yet to be listed
    title: list[str] = []
    for line in lines:
        if end := _MOCHA_END.fullmatch(line):
            if awaited:
                raise Incomplete
            tally.add_run(passed=int(end[1]), skipped=0, failed=(), named=passed)
            passed, outline = [], _Outline()
        elif count := _MOCHA_COUNT.fullmatch(line):
            if count[2] == "failing":
                awaited = range(1, int(count[1]) + 1)
            else:
                tally.add_run(passed=0, skipped=int(count[1]), failed=(), named=())
        elif awaited and (title or line.startswith(f"  {awaited[0]}) ")):
            title.append(line.strip().removeprefix("" if title else f"{awaited[0]}) "))
            if line.endswith(":"):
                tally.add(" > ".join(title).removesuffix(":"), "failed")
                awaited, title = awaited[1:], []
        elif not awaited and (names := outline.passed(line)):
            passed.append(" > ".join(names))
    if awaited:
        raise Incomplete
