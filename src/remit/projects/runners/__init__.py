"""Test runners: one file for each, and one table that lists them."""

import re
from collections.abc import Sequence

from remit.domain.check import Check
from remit.projects.runners.base import Runner
from remit.projects.runners.narrow import narrow
from remit.projects.runners.report import Report, reached
from remit.projects.runners.table import RUNNERS
from remit.projects.tree import Tree, join, within

__all__ = ["Report", "misses_coverage", "only_tests", "runners_of"]

_LOW_COVERAGE = (
    r"Coverage for \w+ \([\d.]+%\) does not meet",  # c8, nyc, Vitest
    r"Uncovered \w+ \(\d+\) exceed",  # Vitest
    r"Jest: .{0,300}(threshold .{0,60}not met|does not meet .{0,300}threshold|uncovered count|Uncovered count)",
    r"Required test coverage of [\d.]+% not reached|Coverage failure: total of",  # pytest-cov, coverage.py
    r"# ERROR: incomplete \w+ coverage|ERROR: incomplete coverage",  # tap
    r"% \w+ coverage does not meet threshold",  # node:test
    r"is below the expected minimum coverage",  # SimpleCov
    r"Coverage checks have not been met|Rule violated for .{0,300}covered",  # JaCoCo
)


def runners_of(check: Check, tree: Tree) -> list[Runner]:
    """Return the known runners that the command reaches, through make, npm and scripts."""
    return list(reached(check, tree))


def only_tests(check: Check, changed_tests: Sequence[str], tree: Tree) -> str | None:
    """Return the check's command narrowed to these test files, or None if it cannot be narrowed."""
    cwd = join(check.cwd)
    tests = [test for path in changed_tests if path in tree.paths and (test := within(cwd, path))]
    return narrow(check.command, cwd, tests, tree, RUNNERS)


def misses_coverage(output: str) -> bool:
    """Whether the output says that a coverage threshold was not met."""
    return any(re.search(pattern, output) for pattern in _LOW_COVERAGE)
