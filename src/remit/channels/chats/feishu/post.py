"""A notice as a rich-text message. Its plain `text` elements are not read as Markdown."""

import json
import re

from remit.domain.notice import Text
from remit.domain.wording import clipped, printable

_MOST_BYTES = 28_000  # A request may have 30 KB.
_MOST_FACTS, _MOST_LINKS = 20, 5
_MENTION = re.compile(r"<(?=[\s/]*at\b)|@(?=_all|_user_)", re.IGNORECASE)
_ADDRESS = re.compile(r"https?://[^\s<>\"]{1,1000}")


def as_post(text: Text, mark: str) -> str:
    """The message's content. It ends with `mark`, by which it can be found again."""
    room = 8000
    # The content is JSON inside JSON, so its size is known only once it is encoded.
    while len(json.dumps(post := _fitted(text, mark, room), ensure_ascii=False).encode()) > _MOST_BYTES:
        room = room * 3 // 4
    return post


def _fitted(text: Text, mark: str, room: int) -> str:
    def plain(words: str, most: int = room // 8, tag: str = "text") -> dict[str, str]:
        return {"tag": tag, "text": _MENTION.sub("\\g<0>\u200b", printable(clipped(words, most)))}

    elements = [plain(text.headline), plain(text.quote, room)]
    elements += [plain(f"• {fact}") for fact in text.facts[:_MOST_FACTS]]
    elements.append(plain("…" if text.facts[_MOST_FACTS:] else ""))
    elements.append(plain(text.code, room // 2, "code_block"))
    for link in text.links[:_MOST_LINKS]:
        # Feishu refuses the whole message over one address that it cannot read.
        is_address = link.url.isascii() and link.url.isprintable() and _ADDRESS.fullmatch(link.url)
        elements.append(
            plain(link.label or link.url, tag="a") | {"href": link.url}
            if is_address and len(link.url) <= room
            else plain(f"{link.label}: {link.url}")
        )
    elements += [plain(text.footer), {"tag": "text", "text": mark}]
    return json.dumps({"zh_cn": {"content": [[it] for it in elements if it["text"]]}}, ensure_ascii=False)
