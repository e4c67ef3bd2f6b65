"""Formats a notice for Slack. Plain text and rich text are never parsed, so no words can mention anyone."""

import hashlib
from collections.abc import Iterator
from html import escape
from typing import Any

from remit.domain.notice import Notice, Text
from remit.domain.wording import clipped, headline, printable

Block = dict[str, Any]

_MAX_LENGTH = 2_900  # Slack takes 3,000 characters in a section.
_STYLES = {"yes": {"style": "primary"}, "no": {"style": "danger"}}


def marker(key: str) -> str:
    """The id of a message's first block, by which Remit finds that it has posted the message."""
    return f"remit:{hashlib.sha256(key.encode()).hexdigest()[:32]}"


def message(notice: Notice, text: Text) -> dict[str, Any]:
    first = {"type": "section", "block_id": marker(notice.key), "text": _plain(text.headline)}
    blocks = [first, *_details(text)]
    if notice.choices:
        buttons = [
            {"type": "button", "action_id": choice, "value": choice, "text": _plain(choice), **_STYLES.get(choice, {})}
            for choice in notice.choices
        ]
        blocks.append({"type": "actions", "elements": buttons})
    if text.footer:
        blocks.append({"type": "context", "elements": [_plain(text.footer)]})
    # Notifications show `text`, which Slack does parse.
    preview = escape(headline(text.headline, 300), quote=False)
    return {"text": preview, "blocks": blocks, "unfurl_links": False, "unfurl_media": False}


def _details(text: Text) -> Iterator[Block]:
    facts = [_rich("section", fact) for fact in text.facts[:30] if fact.strip()]
    links = (link for link in text.links[:10] if link.url.startswith(("https://", "http://")))
    elements = [
        *([_rich("quote", text.quote)] if text.quote.strip() else []),
        *([{"type": "rich_text_list", "style": "bullet", "elements": facts}] if facts else []),
        *([_rich("preformatted", text.code)] if text.code.strip() else []),
        *(
            {"type": "rich_text_section", "elements": [{"type": "link", "url": link.url, "text": link.label}]}
            for link in links
        ),
    ]
    if elements:
        yield {"type": "rich_text", "elements": elements}


def _plain(words: str) -> Block:
    return {"type": "plain_text", "text": clipped(printable(words), _MAX_LENGTH), "emoji": False}


def _rich(kind: str, words: str) -> Block:
    return {"type": f"rich_text_{kind}", "elements": [{"type": "text", "text": clipped(printable(words), _MAX_LENGTH)}]}
