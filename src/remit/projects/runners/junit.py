"""JUnit XML, which many runners write."""

import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, TypeAlias
from xml.etree import ElementTree

from remit.projects.runners.files import File
from remit.projects.runners.tally import IncompleteReport, Outcome, Tally

if TYPE_CHECKING:
    from junitparser import TestCase

Case: TypeAlias = "TestCase"

# Entities can be declared only in a DOCTYPE, and that only before the root element.
_NO_DOCTYPE = re.compile(r"(?:\s+|<\?.*?\?>|<!--.*?-->)*+<testsuite", re.DOTALL)
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")  # runners copy these from a test's output
_MAX_ELEMENTS = 2_000_000


def outcome_of(case: Case) -> Outcome:
    kinds = {type(result).__name__ for result in case.result}
    return "failed" if kinds - {"Skipped"} else "skipped" if kinds else "passed"


def read_junit(reports: Iterable[File], tally: Tally, outcome: Callable[[Case], Outcome] = outcome_of) -> None:
    from junitparser import TestCase

    for report in reports:
        text = _NOT_XML.sub("", report.text)
        if not _NO_DOCTYPE.match(text) or text.count("<") > _MAX_ELEMENTS:
            raise IncompleteReport
        try:
            root = ElementTree.fromstring(text)
            # By element, because some runners put tests outside any suite.
            cases = [TestCase.fromelem(element) for element in root.iter("testcase")]  # type: ignore[no-untyped-call]
            totals = [sum(int(suite.get(key) or 0) for key in ("failures", "errors")) for suite in (root, *root)]
        except (ElementTree.ParseError, ValueError) as error:
            raise IncompleteReport from error
        named = sum(len(case.result) for case in cases if outcome_of(case) == "failed")
        if named < max(totals[0], sum(totals[1:])):
            raise IncompleteReport
        tally.reported = True
        for case in cases:
            tally.add(".".join(dict.fromkeys(filter(None, (case.classname, case.name)))), outcome(case))
