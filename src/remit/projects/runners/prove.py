"""prove, by the copy that it keeps of each test file's TAP."""

import re
from collections.abc import Sequence

from remit.projects.runners.base import Launch, Run, Runner
from remit.projects.runners.files import File, lines, split
from remit.projects.runners.tally import IncompleteReport, Tally
from remit.projects.runners.tap import PLAN, read_tap
from remit.projects.splice import Settings

_EXIT_STATUS = re.compile(r"(\S+) +\(Wstat: (\d+).* Failed: 0\)")


class Prove(Runner):
    name = "prove"
    commands = ("prove",)
    marker = r"t/.*\.t"
    settings = Settings(".proverc")
    reports = "prove/**"
    quotes_other_runners = True

    def prepare(self, launch: Launch) -> None:
        launch.add("PERL_TEST_HARNESS_DUMP_TAP", str(launch.folder / "prove"))

    def read(self, reports: Sequence[File], run: Run, tally: Tally) -> None:
        if not run.log_matches("^Result: "):
            raise IncompleteReport
        exited_badly = {match[1] for match in map(_EXIT_STATUS.fullmatch, lines(run.log)) if match and match[2] != "0"}
        for report in reports:
            name = report.path.removeprefix("prove/")
            read_tap(split(report.text), tally, (name,))
            has_plan = re.search(f"(?m)^{PLAN}", report.text)
            tally.add_group(name, broken=not has_plan or name in exited_badly)
