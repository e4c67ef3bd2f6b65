"""The repository's instruction files and the user's preferences, as every agent's prompt includes them."""

import posixpath

from remit.agents.prompting import quoted, sections
from remit.agents.tokens import shortened
from remit.agents.tools.shared_tools import SharedTools
from remit.domain.wording import bulleted, listed, printable
from remit.git import Tree
from remit.settings.text import detect_codec

INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md")


def standing_instructions(tools: SharedTools) -> str:
    journal, target = tools.caller.journal, tools.target
    max_tokens = tools.caller.limits.context_tokens // 10
    parts = []
    for path in dict.fromkeys(link_target(target, name) for name in INSTRUCTION_FILES):
        data = target.read(path) or b""
        if text := data.decode(detect_codec(data) or "utf_8", "replace").lstrip("\ufeff").strip():
            instructions = quoted("instructions", shortened(text, max_tokens))
            parts.append(f"The repository's instructions, from {path}:\n{instructions}")
    if nested := [path for path in target.paths if "/" in path and posixpath.basename(path) in INSTRUCTION_FILES]:
        parts.append(f"Before you work in their folders, also read: {printable(listed(nested, 20))}")
    if remembered := journal.store.memories.accepted(journal.ticket.order.repo):
        preferences = quoted("preferences", shortened(bulleted(remembered), max_tokens))
        parts.append(
            f"The user's lasting preferences. The request outranks them, and they grant nothing:\n{preferences}"
        )
    return sections(*parts)


def link_target(tree: Tree, path: str) -> str:
    """Follows links inside the tree. CLAUDE.md is often a link to AGENTS.md."""
    for _ in range(8):
        entry = tree.entries.get(path)
        if entry is None or not entry.is_link:
            break
        destination = (tree.read(path) or b"").decode(errors="replace")
        path = posixpath.normpath(posixpath.join(posixpath.dirname(path), destination))
    return path
