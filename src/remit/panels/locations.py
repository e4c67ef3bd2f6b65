"""Checks that a finding's file and line exist."""

import re
from collections.abc import Callable

from remit.panels.config import PanelConfig
from remit.workspace.workspace import Workspace

HasLine = Callable[[str, int], bool]

_FILE = re.compile(r"^--- (?:a/)?([^\t\r\n]+).*\n\+\+\+ (?:b/)?([^\t\r\n]+)", re.MULTILINE)
_HUNK = re.compile(r"^@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@", re.MULTILINE)


async def line_checker(config: PanelConfig, workspace: Workspace | None) -> HasLine:
    """Accepts any line of the new code. With no tree, or in a deleted file, accepts only a line of the diff."""
    subject = config.subject
    hunks = _hunks("\n".join((subject.diff if subject else "", *(document.text for document in config.documents))))
    tree = await workspace.repo.trees.list(subject.tree) if workspace and subject and subject.tree else None

    def has_line(path: str, line: int) -> bool:
        if tree and (content := tree.read(path)) is not None:
            return 1 <= line <= max(1, len(content.splitlines()))
        return any(line in lines for lines in hunks.get(path, ()))

    return has_line


def _hunks(diff: str) -> dict[str, list[range]]:
    _, *parts = _FILE.split(diff)
    found: dict[str, list[range]] = {}
    for old, new, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        deleted = new == "/dev/null"
        for numbers in _HUNK.findall(body):
            start, length = numbers[:2] if deleted else numbers[2:]
            found.setdefault(old if deleted else new, []).append(range(int(start), int(start) + int(length or 1)))
    return found
