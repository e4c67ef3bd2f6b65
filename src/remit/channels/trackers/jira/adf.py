"""Reads and writes Atlassian Document Format, Jira Cloud's text format."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby
from typing import Any

from pydantic import JsonValue

from remit.channels.trackers.jira.blocks import Block
from remit.channels.trackers.jira.markdown import REMIT_MENTION, code_block, code_span, mention_of, quoted

_Json = dict[str, Any]

_INLINE = {"text", "hardBreak", "mention", "emoji", "inlineCard", "status", "date", "mediaInline"}
_MARKS = {"strong": "**", "em": "*", "strike": "~~"}


@dataclass(frozen=True)
class Node:
    type: str
    text: str
    attrs: Mapping[str, str]
    content: Sequence["Node"]
    marks: Sequence["Node"]

    @classmethod
    def of(cls, value: JsonValue) -> "Node":
        """A field of the wrong type counts as absent, so that a document written by an app cannot break a poll."""

        def field(name: str, kind: type[Any]) -> Any:
            found = value.get(name) if isinstance(value, dict) else None
            return found if isinstance(found, kind) else kind()

        attrs = {name: str(attr) for name, attr in field("attrs", dict).items() if isinstance(attr, str | int)}
        content, marks = ([*map(cls.of, field(name, list))] for name in ("content", "marks"))
        return cls(field("type", str), field("text", str), attrs, content, marks)

    def number(self, attribute: str) -> int:
        given = self.attrs.get(attribute, "")
        return int(given) if given.isdecimal() and len(given) < 10 else 1


def read(node: Node, me: str) -> str:
    """Returns the node as Markdown. An unknown kind of node gives the text inside it."""
    match node.type:
        case kind if kind in _INLINE or kind in ("media", "blockCard", "embedCard"):
            return _inline(node, me)
        case "codeBlock":
            return code_block("".join(child.text for child in node.content), node.attrs.get("language", ""))
        case "heading":
            return f"{'#' * min(node.number('level'), 6)} {_read_all(node.content, me)}"
        case "blockquote":
            return quoted(_read_all(node.content, me))
        case "bulletList" | "orderedList" | "taskList" | "decisionList":
            return _list(node, me)
        case "table":
            rows = ([_read_all([cell], me).replace("\n\n", "\n") for cell in row.content] for row in node.content)
            return "\n".join(f"| {' | '.join(cells)} |" for cells in rows)
        case "rule":
            return "---"
    return "\n\n".join(filter(None, (node.attrs.get("title"), _read_all(node.content, me))))


def _read_all(nodes: Sequence[Node], me: str, gap: str = "\n\n") -> str:
    runs = groupby(nodes, key=lambda node: node.type in _INLINE)
    parts = (("" if inline else gap).join(filter(None, (read(node, me) for node in run))) for inline, run in runs)
    return gap.join(filter(None, parts))


def _list(node: Node, me: str) -> str:
    lines = []
    for number, item in enumerate(node.content, node.number("order")):
        bullet = f"{number}. " if node.type == "orderedList" else "- "
        text = _read_all(item.content, me, "\n")
        if item.type == "taskItem":
            text = f"[{'x' if item.attrs.get('state') == 'DONE' else ' '}] {text}"
        elif item.type == "taskList":
            bullet, text = "  ", _list(item, me)
        lines.append(bullet + text.replace("\n", "\n" + " " * len(bullet)))
    return "\n".join(lines)


def _inline(node: Node, me: str) -> str:
    attrs = node.attrs
    match node.type:
        case "text":
            return _styled(node.text, {mark.type: mark.attrs for mark in node.marks})
        case "hardBreak":
            return "\n"
        case "mention":
            user = attrs.get("id", "")
            return f"{REMIT_MENTION} " if user == me else mention_of(attrs.get("text") or user)
        case "media" | "mediaInline":
            return f"[attachment: {attrs.get('alt') or 'not shown'}]"
        case "date":
            with suppress(ValueError, OverflowError, OSError):
                return datetime.fromtimestamp(int(attrs.get("timestamp", "")) / 1000, UTC).date().isoformat()
    return attrs.get("text") or attrs.get("url") or attrs.get("shortName") or ""


def _styled(text: str, marks: Mapping[str, Mapping[str, str]]) -> str:
    if not (words := text.strip()):
        return text
    shown = code_span(words) if "code" in marks else words
    for mark in sorted(marks.keys() & _MARKS):
        shown = f"{_MARKS[mark]}{shown}{_MARKS[mark]}"
    if (address := marks.get("link", {}).get("href", words)) != words:
        shown = f"[{shown}]({address})"
    return text.replace(words, shown, 1)


def write(blocks: Sequence[Block]) -> JsonValue:
    """Text nodes are never parsed, so nothing in them needs escaping."""
    content: list[JsonValue] = []
    for is_list, run in groupby(
        (block for block in blocks if block.text.strip()), key=lambda block: block.kind == "item"
    ):
        nodes: list[JsonValue] = [_node(block) for block in run]
        content += [{"type": "bulletList", "content": nodes}] if is_list else nodes
    return {"type": "doc", "version": 1, "content": content}


def _node(block: Block) -> _Json:
    text: _Json = {"type": "text", "text": block.text}
    match block.kind:
        case "heading":
            return {"type": "heading", "attrs": {"level": 3}, "content": [text]}
        case "code":
            return {"type": "codeBlock", "attrs": {"language": block.detail or "text"}, "content": [text]}
        case "link":
            link = {"type": "link", "attrs": {"href": block.detail}}
            return {"type": "paragraph", "content": [text | {"marks": [link]}]}
        case "quote" | "item":
            return {"type": "blockquote" if block.kind == "quote" else "listItem", "content": [_paragraph(block.text)]}
    return _paragraph(block.text)


def _paragraph(text: str) -> _Json:
    content: list[_Json] = []
    for line in text.split("\n"):
        # Jira rejects an empty text node.
        content += [{"type": "hardBreak"}, *[{"type": "text", "text": line}] * bool(line)]
    return {"type": "paragraph", "content": content[1:]}
