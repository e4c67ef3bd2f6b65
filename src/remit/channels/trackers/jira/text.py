"""Reads and sizes text in either of Jira's formats."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from hashlib import sha256

from pydantic import JsonValue

from remit.channels.trackers.jira import adf, wiki
from remit.channels.trackers.jira.blocks import Block
from remit.domain.wording import clipped, printable

MAX_LENGTH = 32_000
"""Jira takes 32,767, and on Cloud counts the document's JSON."""

_MIN_BLOCK_LENGTH = 200


def as_markdown(value: JsonValue, me: str) -> str:
    match value:
        case str():
            return wiki.read(printable(value), me)
        case {"type": "doc"}:
            return printable(adf.read(adf.Node.of(value), me)).strip()
        case list():  # A checklist, or a field of several choices.
            return "\n".join(f"- {as_markdown(item, me)}" for item in value)
        case dict():
            return as_markdown(value.get("value") or value.get("name"), me)
    return ""


def fits(body: JsonValue) -> bool:
    # Java counts in UTF-16.
    return len(json.dumps(body, ensure_ascii=False).encode("utf-16-le")) // 2 <= MAX_LENGTH


def shorten_to_fit(blocks: Sequence[Block], write: Callable[[Sequence[Block]], JsonValue]) -> JsonValue:
    """Shortens long blocks until all fit. If there are too many it drops some, but never the last two."""
    kept, budget = [replace(block, text=printable(block.text)) for block in blocks], MAX_LENGTH
    while not fits(body := write([replace(block, text=clipped(block.text, budget)) for block in kept])):
        if budget > _MIN_BLOCK_LENGTH:
            budget = budget * 4 // 5
        else:
            kept = kept[: (len(kept) - 2) * 4 // 5] + kept[-2:]
    return body


def digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:12]
