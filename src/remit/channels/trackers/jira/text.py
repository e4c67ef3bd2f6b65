"""Text in whichever format the site uses."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from hashlib import sha256

from pydantic import JsonValue

from remit.channels.trackers.jira import adf, wiki
from remit.channels.trackers.jira.blocks import Block
from remit.domain.wording import clipped, printable

MOST_CHARACTERS = 32_000
"""Jira takes 32,767, and on Cloud counts the document's JSON."""

_SHORTEST = 200


def as_markdown(value: JsonValue, me: str) -> str:
    match value:
        case str():
            return wiki.read(printable(value), me)
        case {"type": "doc"}:
            return printable(adf.read(adf.Node.of(value), me)).strip()
        case list():  # A checklist, or a field of several choices.
            return "\n".join(f"- {as_markdown(it, me)}" for it in value)
        case dict():
            return as_markdown(value.get("value") or value.get("name"), me)
    return ""


def fits(body: JsonValue) -> bool:
    # Java counts in UTF-16.
    return len(json.dumps(body, ensure_ascii=False).encode("utf-16-le")) // 2 <= MOST_CHARACTERS


def fitted(blocks: Sequence[Block], write: Callable[[Sequence[Block]], JsonValue]) -> JsonValue:
    """Cuts the long blocks until all fit. If they are too many, it drops some, but never the last two."""
    kept, room = [replace(it, text=printable(it.text)) for it in blocks], MOST_CHARACTERS
    while not fits(body := write([replace(it, text=clipped(it.text, room)) for it in kept])):
        if room > _SHORTEST:
            room = room * 4 // 5
        else:
            kept = kept[: (len(kept) - 2) * 4 // 5] + kept[-2:]
    return body


def digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:12]
