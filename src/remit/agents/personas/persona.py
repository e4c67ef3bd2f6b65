"""One persona, and how its file is read."""

import re
from dataclasses import dataclass

from remit.domain.errors import RemitError
from remit.settings.front_matter import Document, Keys

KEYS: Keys = {
    "name": "text",
    "description": "text",
    "model": "text",
    "tools": "list",
    "allowedTools": "list",
    "disallowedTools": "list",
}

_TOOLS = frozenset({"read_file", "write_file", "edit_file", "shell", "grep", "glob", "lsp", "finish"})
_CLAUDE_TOOLS = {
    "read": "read_file",
    "write": "write_file",
    "edit": "edit_file",
    "multiedit": "edit_file",
    "bash": "shell",
    "ls": "glob",
}
_CLAUDE_MODELS = re.compile(r"(inherit|default|sonnet|opus|opusplan|haiku)(\[\w+\])?|claude-\S+", re.IGNORECASE)


@dataclass(frozen=True)
class Persona:
    name: str
    description: str
    tools: frozenset[str] | None
    """None allows every tool."""
    model: str | None
    prompt: str
    source: str

    def allows(self, tool: str) -> bool:
        return self.tools is None or tool in self.tools or tool == "finish"


def read_persona(document: Document, stem: str, *, claude: bool) -> Persona:
    name = document.text("name") or stem
    if not re.fullmatch(r"\w[\w .+#&/()-]{0,63}", name):
        raise RemitError(
            f"{document.location('name')}: the name is not a few plain words.\nWrite one such as `name: api-reviewer`."
        )
    if not document.body:
        raise RemitError(f"{document.source}, line 1: the persona has no prompt.\nWrite it below the second ---.")
    model = _model(document, claude)
    return Persona(name, document.text("description"), _tools(document), model, document.body, document.source)


def _tools(document: Document) -> frozenset[str] | None:
    key = "tools" if "tools" in document.values else "allowedTools"
    allowed, denied = _tool_patterns(document, key), _tool_patterns(document, "disallowedTools")
    everything = key not in document.values or any(name in ("*", "all") for name, _ in allowed)
    if everything and not denied:
        return None
    # Remit cannot restrict a tool to a pattern such as Bash(git diff:*), so it leaves that tool out.
    tools = _TOOLS if everything else _TOOLS & {name for name, pattern in allowed if not pattern}
    return frozenset() if ("*", "") in denied else tools - {name for name, _ in denied}


def _tool_patterns(document: Document, key: str) -> list[tuple[str, str]]:
    """Each tool under Remit's name for it, with the pattern in brackets after it."""
    found = re.findall(r"([\w*-]+)(\s*\([^)]*\)?)?", ",".join(document.texts(key)).lower())
    return [(_CLAUDE_TOOLS.get(name, name), "" if pattern == "(*)" else pattern) for name, pattern in found]


def _model(document: Document, claude: bool) -> str | None:
    model = document.text("model")
    # Claude Code's model names are not Remit's, even those with a colon.
    if claude or not model or _CLAUDE_MODELS.fullmatch(model):
        return None
    if not re.fullmatch(r"[\w.-]+:\S+", model):
        raise RemitError(
            f"{document.location('model')}: the model names no provider.\n"
            "Write it as provider:model, or remove the line to use the usual model."
        )
    return model
