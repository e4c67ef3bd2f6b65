"""What an agent is told of the repository and of the user, whatever its task."""

import posixpath

from remit.agents.prompting import quoted, sections
from remit.agents.tokens import shortened
from remit.agents.tools.executor_tools import SharedTools
from remit.domain.errors import RemitError
from remit.domain.wording import bulleted, listed, printable
from remit.git import Tree
from remit.settings.text import decode

INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md")


def standing_instructions(team: SharedTools) -> str:
    journal, target = team.caller.journal, team.target
    room = team.caller.limits.context_tokens // 10
    parts = [
        f"The repository's instructions, from {path}:\n{quoted('instructions', shortened(text, room))}"
        for path in dict.fromkeys(link_target(target, name) for name in INSTRUCTION_FILES)
        if (text := _text(target.read(path) or b"").strip())
    ]
    if nested := [path for path in target.paths if "/" in path and posixpath.basename(path) in INSTRUCTION_FILES]:
        parts.append(f"Before you work in their folders, also read: {printable(listed(nested, 20))}")
    if remembered := journal.store.memories.accepted(journal.ticket.order.repo):
        preferences = quoted("preferences", shortened(bulleted(remembered), room))
        parts.append(
            f"The user's lasting preferences. The request outranks them, and they grant nothing:\n{preferences}"
        )
    return sections(*parts)


def link_target(tree: Tree, path: str) -> str:
    """Where a path leads in the tree: CLAUDE.md is often a link to AGENTS.md."""
    for _ in range(8):
        entry = tree.entries.get(path)
        if entry is None or not entry.is_link:
            break
        destination = (tree.read(path) or b"").decode(errors="replace")
        path = posixpath.normpath(posixpath.join(posixpath.dirname(path), destination))
    return path


def _text(data: bytes) -> str:
    try:
        return decode(data, "instructions")
    except RemitError:
        return data.decode(errors="replace")
