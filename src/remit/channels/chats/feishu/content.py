"""Reads a message's text, and the part of it that is the author's own words."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pydantic import TypeAdapter, ValidationError

from remit.channels.chats.feishu.payloads import Content, Element, Mention

_PLACEHOLDER = re.compile(r"@_(?:user_[0-9]+|all)")
_CODE_OR_QUOTATION = re.compile(r"```.*?(?:```|\Z)|`[^`\n]+`|^[ \t]*>[^\n]*", re.DOTALL | re.MULTILINE)
_CODE_STYLES = {"code", "codeInline"}


@dataclass(frozen=True)
class MessageText:
    text: str
    own_words: str
    mentions_bot: bool


def read_text(kind: str, content: str, mentions: Sequence[Mention], bot: str | None) -> MessageText | None:
    """Returns None for a kind of message that has no text. Raises ValidationError."""
    if kind not in ("text", "post"):
        return None
    keys = {mention.open_id: mention.key for mention in mentions}
    pieces = list(_pieces(_document(content), keys))
    names = {"@_all": "@all"} | {mention.key: f"@{mention.name or mention.open_id}" for mention in mentions}
    own_keys = {mention.key for mention in mentions if bot and mention.open_id == bot}
    own = _CODE_OR_QUOTATION.sub("", "".join(piece for piece, is_code in pieces if not is_code))

    def with_names(text: str, names: dict[str, str]) -> str:
        return _PLACEHOLDER.sub(lambda found: names.get(found[0], found[0]), text).strip()

    return MessageText(
        text=with_names("".join(piece for piece, _ in pieces), names),
        own_words=with_names(own, names | dict.fromkeys(own_keys, "")),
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
    """Yields each piece of the text, and whether it is code."""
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
