"""Maven's Surefire and Failsafe, by their JUnit reports."""

from collections.abc import Sequence

from remit.projects.runners.base import Run, Runner
from remit.projects.runners.files import File
from remit.projects.runners.junit import read_junit
from remit.projects.runners.tally import IncompleteReport, Tally
from remit.projects.splice import Settings

_CRASH = r"forked VM terminated|error in the forked process|timeout (or other error )?in the fork"
_OTHER_FAILURE = r"^\[ERROR\] Failed to execute goal (?!\S*maven-(surefire|failsafe)-plugin)"


class Maven(Runner):
    name = "Maven Surefire"
    commands = tuple(f"{mvn} {goal}" for mvn in ("mvn", "mvnw") for goal in ("test", "package", "verify", "install"))
    wrappers = ("mvnw",)
    marker = r"(.*/)?pom\.xml"
    settings = Settings(".mvn/maven.config .mvn/jvm.config")
    reports = "**/target/*-reports/TEST-*.xml"
    writes_in_checkout = True

    def read(self, reports: Sequence[File], run: Run, tally: Tally) -> None:
        if run.log_matches(_CRASH):
            raise IncompleteReport
        read_junit(reports, tally)
        # After a module fails, those that follow are not built.
        tally.stopped_early |= run.log_matches(rf"^\[INFO\] .* SKIPPED$|{_OTHER_FAILURE}")
