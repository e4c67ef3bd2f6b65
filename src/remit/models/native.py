"""The stored form of `Reply.native`: what a provider needs back beside the text and the calls.

It lists the reply's parts in order. A text or call part is only a placeholder, filled from the Reply when it
is sent, so that a Reply can be shortened without touching this.
"""

import json
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, Literal

from pydantic import JsonValue, ValidationError
from pydantic_ai import ModelResponsePart, TextPart, ThinkingPart, ToolCallPart

from remit.domain.frozen import Frozen
from remit.models.providers.base import Adapter
from remit.models.text import well_formed
from remit.settings.user import Api

TEXT_SEPARATOR = "\n\n"


class Part(Frozen):
    kind: Literal["reasoning", "text", "call"]
    id: str | None = None
    """A Responses item's id, or the field of a chat message in which the reasoning came."""
    reasoning: str = ""
    signature: str | None = None
    """Anthropic's signature, or OpenAI's encrypted reasoning."""
    details: dict[str, JsonValue] | None = None
    length: int = 0
    """How much of the Reply's text belongs to a text part."""


class Native(Frozen):
    api: Api
    parts: tuple[Part, ...]


def pack(parts: Sequence[ModelResponsePart], api: Api, adapter: Adapter) -> JsonValue:
    """Returns the stored form, or None if the provider needs nothing back."""
    kept = [kept for part in parts if (kept := _to_part(part, adapter))]
    # Providers refuse reasoning with nothing after it, as when the output limit cut the reply off.
    while kept and kept[-1].kind == "reasoning":
        kept.pop()
    if not any(part.kind == "reasoning" or part.details for part in kept):
        return None
    return Native(api=api, parts=tuple(kept)).model_dump(mode="json", exclude_defaults=True)


def unpack(
    native: JsonValue, api: Api, provider: str, text: str, calls: Sequence[ToolCallPart]
) -> Iterator[ModelResponsePart]:
    """Yields the text and the calls, with the stored reasoning and details back in their places."""
    remaining = list(calls)
    parts = _read(native, api)
    if text and not any(part.kind == "text" for part in parts):
        first_call = next((i for i, part in enumerate(parts) if part.kind == "call"), len(parts))
        parts.insert(first_call, Part(kind="text"))
    reasoning: list[ModelResponsePart] = []
    texts = _split(text, [part.length for part in parts if part.kind == "text"])
    for part in parts:
        extras: dict[str, Any] = {"id": part.id, "provider_name": provider, "provider_details": part.details}
        if part.kind == "reasoning":
            reasoning.append(ThinkingPart(part.reasoning, signature=part.signature, **extras))
        elif part.kind == "text" and texts:
            yield from (*reasoning, TextPart(texts.pop(0), **extras))
            reasoning = []
        elif part.kind == "call" and remaining:
            call = remaining.pop(0)
            yield from (*reasoning, ToolCallPart(call.tool_name, call.args, call.tool_call_id, **extras))
            reasoning = []
    yield from remaining


def _split(text: str, lengths: Sequence[int]) -> list[str]:
    """Returns the texts that were joined. A Reply that was shortened has only one."""
    starts = list(accumulate((length + len(TEXT_SEPARATOR) for length in lengths), initial=0))
    if starts[-1] != len(text) + len(TEXT_SEPARATOR):
        return [text] if text else []
    return [text[start : end - len(TEXT_SEPARATOR)] for start, end in pairwise(starts)]


def _read(native: JsonValue, api: Api) -> list[Part]:
    try:
        stored = Native.model_validate(native)
    except ValidationError:
        return []
    return list(stored.parts) if stored.api == api else []


def _to_part(part: ModelResponsePart, adapter: Adapter) -> Part | None:
    if not isinstance(part, ThinkingPart | TextPart | ToolCallPart):
        return None
    given = part.provider_details or {}
    details = {key: given[key] for key in adapter.kept_details if given.get(key) or given.get(key) == 0}
    fields = _storable({"id": part.id, "details": details or None})
    if isinstance(part, TextPart):
        return Part(kind="text", length=len(well_formed(part.content)), **fields) if part.content.strip() else None
    if isinstance(part, ToolCallPart):
        return Part(kind="call", **fields)
    if part.signature or details or (adapter.takes_unsigned_reasoning and part.content):
        return Part(kind="reasoning", **fields, **_storable({"reasoning": part.content, "signature": part.signature}))
    return None


def _storable(fields: dict[str, Any]) -> dict[str, Any]:
    return dict(json.loads(well_formed(json.dumps(fields, ensure_ascii=False))))
