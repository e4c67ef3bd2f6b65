"""bats, which prints TAP into a pipe."""

from remit.projects.runners.base import Reader, Run, Runner
from remit.projects.runners.tap import PLAN, read_tap


class Bats(Runner):
    name = "bats"
    commands = ("bats",)
    wrappers = commands
    narrows_to = r".*\.bats"

    def log_readers(self, run: Run) -> dict[str, Reader]:
        return {PLAN: read_tap}
