"""What a message says, and which of it its author said to Remit."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pydantic import TypeAdapter, ValidationError

from remit.channels.chats.feishu.shapes import Content, Element, Mention

_PLACEHOLDER = re.compile(r"@_(?:user_[0-9]+|all)")
_CODE_OR_QUOTATION = re.compile(r"```.*?(?:```|\Z)|`[^`\n]+`|^[ \t]*>[^\n]*", re.DOTALL | re.MULTILINE)
_CODE_STYLES = {"code", "codeInline"}


@dataclass(frozen=True)
class Words:
    text: str
    own: str
    mentions_bot: bool


def read_words(kind: str, content: str, mentions: Sequence[Mention], bot: str | None) -> Words | None:
    """None for a kind of message that has no words. Raises ValidationError."""
    if kind not in ("text", "post"):
        return None
    keys = {it.open_id: it.key for it in mentions}
    pieces = list(_pieces(_document(content), keys))
    names = {"@_all": "@all"} | {it.key: f"@{it.name or it.open_id}" for it in mentions}
    own_keys = {it.key for it in mentions if bot and it.open_id == bot}
    own = _CODE_OR_QUOTATION.sub("", "".join(piece for piece, is_code in pieces if not is_code))

    def named(text: str, names: dict[str, str]) -> str:
        return _PLACEHOLDER.sub(lambda found: names.get(found[0], found[0]), text).strip()

    return Words(
        text=named("".join(piece for piece, _ in pieces), names),
        own=named(own, names | dict.fromkeys(own_keys, "")),
        mentions_bot=not own_keys.isdisjoint(_PLACEHOLDER.findall(own)),
    )


def _document(content: str) -> Content:
    document = Content.model_validate_json(content)
    if document.model_fields_set:
        return document
    try:  # Rich text may come once for each language.
        return next(iter(TypeAdapter(dict[str, Content]).validate_json(content).values()), document)
    except ValidationError:
        return document


def _pieces(document: Content, keys: dict[str, str]) -> Iterator[tuple[str, bool]]:
    """The text piece by piece, each with whether it is code."""
    yield f"{document.text or document.title}\n", False
    for paragraph in document.content:
        for element in paragraph:
            yield _piece(element, keys)
        yield "\n", False


def _piece(element: Element, keys: dict[str, str]) -> tuple[str, bool]:
    match element.tag:
        case "code_block":
            return "```\n" + element.text.rstrip("\n") + "\n```", True
        case "text" if _CODE_STYLES.intersection(element.style):
            return f"`{element.text}`", True
        case "at":
            key = keys.get(element.user_id, element.user_id)
            # The space keeps a digit that follows out of the placeholder.
            return f"{key} " if _PLACEHOLDER.fullmatch(key) else f"@{element.user_name or key} ", False
        case "a" if element.href not in ("", element.text):
            return f"{element.text} ({element.href})", False
        case "img" | "media":
            return "[an image or a video, not shown]", True
    return element.text, False
