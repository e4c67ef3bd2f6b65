"""A check: a command that verifies work, and the paths that it applies to."""

from collections.abc import Iterable

from remit.domain.frozen import Frozen
from remit.domain.scope import covers


class Check(Frozen):
    command: str
    cwd: str = "."
    paths: tuple[str, ...] = ()
    """The check runs only for changes under these globs. Empty means always."""
    results: str = ""
    """A JUnit XML file that it writes, or a glob for several, relative to `cwd`."""
    source: str = ""
    """The file that it was derived from, such as a CI workflow. Such a check counts only while the target passes it."""

    def applies_to(self, changed: Iterable[str]) -> bool:
        return not self.paths or any(covers(self.paths, path) for path in changed)

    def __str__(self) -> str:
        return self.command if self.cwd == "." else f"cd {self.cwd} && {self.command}"


class LeftOut(Frozen):
    """A step of the project's CI that is not used as a check."""

    command: str
    source: str
    reason: str

    def __str__(self) -> str:
        return f"`{self.command}` ({self.source}): {self.reason}"
