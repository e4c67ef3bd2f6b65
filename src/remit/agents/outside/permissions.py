"""Answers an outside agent's permission and file requests.

These only spare it wasted work. A program need not ask, so the sandbox and the gate do the enforcing.
"""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from remit.agents.tools.executor_tools import ExecutorTools
from remit.domain.errors import ToolError

_WRITE_KINDS = ("edit", "delete", "move")


class Permissions:
    """Refuses everything, as for a program that fills in the Manager's forms. A refusal is a ToolError."""

    def require(self, kind: str, paths: Sequence[str]) -> None:
        raise ToolError("no tool may be used for this answer.")

    def read(self, path: str) -> str | None:
        raise ToolError("no file may be read for this answer.")

    def write(self, path: str, content: str) -> None:
        raise ToolError("no file may be written for this answer.")


@dataclass(frozen=True)
class MandatePermissions(Permissions):
    tools: ExecutorTools
    root: Path
    """Where the agent finds the worktree."""

    def require(self, kind: str, paths: Sequence[str]) -> None:
        mandate = self.tools.journal.ticket.mandate
        if kind == "fetch" and not mandate.allows("network"):
            raise ToolError("the mandate does not grant network.")
        if kind not in _WRITE_KINDS:
            return
        if mandate.read_only:
            raise ToolError("the mandate is read-only.")
        for path in paths:
            # A request may hold only a part of a file, so whether a manifest needs a grant is left to the gate.
            self.tools.guard(self._relative(path), None, None)

    def read(self, path: str) -> str | None:
        """Returns None if there is no such file."""
        file, shared = Path(posixpath.normpath(path)), self.tools.shared
        if file.is_relative_to(shared.skills.folder) or file.is_relative_to(shared.attachments):
            return file.read_text("utf-8", "replace") if file.is_file() else None
        relative = self._relative(path)
        try:
            return self.tools.files.text(relative)[1]
        except ToolError:
            if (self.tools.shared.worktree.tree / relative).exists():
                raise
            return None

    def write(self, path: str, content: str) -> None:
        self.tools.files.write(self._relative(path), content, self.tools.guard)

    def _relative(self, path: str) -> str:
        absolute = PurePosixPath(posixpath.normpath(self.root / path))
        if not absolute.is_relative_to(self.root):
            raise ToolError(f"{path} is outside the worktree. For a scratch file, use the shell and $TMPDIR.")
        if ".git" in absolute.relative_to(self.root).parts:
            raise ToolError(f"{path} is git's own, and only the host commits.")
        return str(absolute.relative_to(self.root))
