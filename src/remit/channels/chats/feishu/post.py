"""Formats a notice as a rich-text message, whose `text` elements are not parsed as Markdown."""

import json
import re

from remit.domain.notice import Text
from remit.domain.wording import clipped, printable

_MAX_BYTES = 28_000  # A request may have 30 KB.
_MAX_FACTS, _MAX_LINKS = 20, 5
_MENTION = re.compile(r"<(?=[\s/]*at\b)|@(?=_all|_user_)", re.IGNORECASE)
_URL = re.compile(r"https?://[^\s<>\"]{1,1000}")


def as_post(text: Text, marker: str) -> str:
    """Returns the message's content. It ends with `marker`, so that it can be found again."""
    budget = 8000
    # The content is JSON inside JSON, so its size is known only once it is encoded.
    while len(json.dumps(post := _render(text, marker, budget), ensure_ascii=False).encode()) > _MAX_BYTES:
        budget = budget * 3 // 4
    return post


def _render(text: Text, marker: str, budget: int) -> str:
    def plain(content: str, limit: int = budget // 8, tag: str = "text") -> dict[str, str]:
        return {"tag": tag, "text": _MENTION.sub("\\g<0>\u200b", printable(clipped(content, limit)))}

    elements = [plain(text.headline), plain(text.quote, budget)]
    elements += [plain(f"• {fact}") for fact in text.facts[:_MAX_FACTS]]
    elements.append(plain("…" if text.facts[_MAX_FACTS:] else ""))
    elements.append(plain(text.code, budget // 2, "code_block"))
    for link in text.links[:_MAX_LINKS]:
        # Feishu rejects the whole message if one URL is invalid.
        is_url = link.url.isascii() and link.url.isprintable() and _URL.fullmatch(link.url)
        elements.append(
            plain(link.label or link.url, tag="a") | {"href": link.url}
            if is_url and len(link.url) <= budget
            else plain(f"{link.label}: {link.url}")
        )
    elements += [plain(text.footer), {"tag": "text", "text": marker}]
    paragraphs = [[element] for element in elements if element["text"]]
    return json.dumps({"zh_cn": {"content": paragraphs}}, ensure_ascii=False)
