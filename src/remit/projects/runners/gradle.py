"""Gradle's test tasks, by their JUnit reports."""

import re
from collections.abc import Sequence
from itertools import pairwise

from remit.projects.runners.base import Run, Runner
from remit.projects.runners.files import File, lines
from remit.projects.runners.junit import read_junit
from remit.projects.runners.tally import Tally
from remit.projects.shell import Step
from remit.projects.tree import Tree


class Gradle(Runner):
    name = "Gradle"
    marker = r"(.*/)?(build|settings)\.gradle(\.kts)?"
    reports = "**/build/test-results/**/TEST-*.xml"
    writes_in_checkout = True

    def starts(self, step: Step, tree: Tree) -> bool:
        runs_tests = any(re.search(r"(?i)test$|(^|:)(check|build)$", task) for task in step.operands("-x"))
        return step.program in ("gradle", "gradlew") and runs_tests

    def read(self, reports: Sequence[File], run: Run, tally: Tally) -> None:
        read_junit(reports, tally)
        causes = [cause for line, cause in pairwise(lines(run.log)) if line.startswith("Execution failed for task")]
        goes_on = run.has_option("--continue") and not run.has_option("--fail-fast")
        # Any other cause, such as a compiler error or a crash, kept some tests from running.
        tally.stopped_early |= not all(goes_on and "There were failing tests" in cause for cause in causes)
