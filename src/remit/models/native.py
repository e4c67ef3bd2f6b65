"""The stored form of `Reply.native`: what a provider needs back beside the text and the calls.

It lists the reply's parts in order. A text or call part is only a place, filled from the Reply when it is
sent, so that a Reply can be shortened without touching this.
"""

import json
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from pydantic import JsonValue, ValidationError
from pydantic_ai import ModelResponsePart, TextPart, ThinkingPart, ToolCallPart

from remit.domain.frozen import Frozen
from remit.models.text import well_formed
from remit.settings.user import Api


class Part(Frozen):
    kind: Literal["reasoning", "text", "call"]
    id: str | None = None
    """A Responses item's id, or the field of a chat message in which the reasoning came."""
    reasoning: str = ""
    signature: str | None = None
    """Anthropic's signature, or OpenAI's encrypted reasoning."""
    details: dict[str, JsonValue] | None = None


class Native(Frozen):
    api: Api
    parts: tuple[Part, ...]


# Google's signature, directly and over the chat API; OpenAI's message phase; open models' raw reasoning.
_DETAILS = ("thought_signature", "extra_content", "phase", "raw_content")


def pack(parts: Sequence[ModelResponsePart], api: Api) -> JsonValue:
    """None where the provider needs nothing back."""
    kept = [kept for part in parts if (kept := _keep(part, api))]
    # Providers refuse reasoning that leads to nothing, as when the output limit ends it.
    while kept and kept[-1].kind == "reasoning":
        kept.pop()
    if not any(part.kind == "reasoning" or part.details for part in kept):
        return None
    return Native(api=api, parts=tuple(kept)).model_dump(mode="json", exclude_defaults=True)


def unpack(
    native: JsonValue, api: Api, provider: str, text: str, calls: Sequence[ToolCallPart]
) -> Iterator[ModelResponsePart]:
    """The text and the calls, with the extras of `native` in their places."""
    waiting = list(calls)
    parts = _read(native, api)
    if text and not any(part.kind == "text" for part in parts):
        first_call = next((i for i, part in enumerate(parts) if part.kind == "call"), len(parts))
        parts.insert(first_call, Part(kind="text"))
    reasoning: list[ModelResponsePart] = []
    for part in parts:
        extras: dict[str, Any] = {"id": part.id, "provider_name": provider, "provider_details": part.details}
        if part.kind == "reasoning":
            reasoning.append(ThinkingPart(part.reasoning, signature=part.signature, **extras))
        elif part.kind == "text" and text:
            yield from (*reasoning, TextPart(text, **extras))
            reasoning, text = [], ""
        elif part.kind == "call" and waiting:
            call = waiting.pop(0)
            yield from (*reasoning, ToolCallPart(call.tool_name, call.args, call.tool_call_id, **extras))
            reasoning = []
    yield from waiting


def _read(native: JsonValue, api: Api) -> list[Part]:
    if native is None:
        return []
    try:
        stored = Native.model_validate(native)
    except ValidationError:
        return []
    return list(stored.parts) if stored.api == api else []


def _keep(part: ModelResponsePart, api: Api) -> Part | None:
    if not isinstance(part, ThinkingPart | TextPart | ToolCallPart):
        return None
    details = {key: value for key, value in (part.provider_details or {}).items() if key in _DETAILS and value}
    fields = _storable({"id": part.id, "details": details or None})
    if not isinstance(part, ThinkingPart):
        return Part(kind="text" if isinstance(part, TextPart) else "call", **fields)
    # Only the chat API takes reasoning back without proof that the model wrote it.
    if part.signature or details or (api == "openai-chat" and part.content):
        return Part(kind="reasoning", **fields, **_storable({"reasoning": part.content, "signature": part.signature}))
    return None


def _storable(fields: dict[str, Any]) -> dict[str, Any]:
    storable: dict[str, Any] = json.loads(well_formed(json.dumps(fields, ensure_ascii=False)))
    return storable
