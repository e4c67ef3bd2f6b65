"""Converts a provider's response to a Reply that is safe to store and to send back."""

import json
import re
import secrets

from pydantic_ai import ModelResponse, TextPart, ToolCallPart

from remit.domain.conversation import Reply, Request, ToolCall, Usage
from remit.models import native
from remit.models.endpoints import Endpoint
from remit.models.providers.base import Adapter
from remit.models.text import well_formed

# What every API takes as a call's id.
PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
_KEPT_CHARS = 1_000


def to_reply(response: ModelResponse, request: Request, endpoint: Endpoint, adapter: Adapter, usage: Usage) -> Reply:
    details = response.provider_details or {}
    cut_off = response.finish_reason == "length"
    used = {call.id for message in request.messages if isinstance(message, Reply) for call in message.calls}
    calls = [
        ToolCall(
            id=_unique_id(part.tool_call_id, used),
            name=well_formed(part.tool_name),
            arguments=_arguments(part, cut_off),
        )
        for part in response.tool_calls
    ]
    if adapter.malformed_call_reason and details.get("finish_reason") == adapter.malformed_call_reason:
        # A broken call in place of the withheld one gets the model an error that it can act on.
        name = request.tools[0].name if len(request.tools) == 1 else "malformed_function_call"
        calls.append(ToolCall(id=_unique_id("", used), name=name, arguments="(malformed)"))
    return Reply(
        text=text_of(response),
        calls=tuple(calls),
        cut_off=cut_off,
        model=endpoint.ref,
        usage=usage,
        native=native.pack(response.parts, endpoint.api, adapter),
    )


def cut_short(reply: Reply) -> Reply:
    """Keeps only the start of a reply that would not end, as the rest would fill every later request."""
    calls = tuple(call.model_copy(update={"arguments": call.arguments[:_KEPT_CHARS]}) for call in reply.calls[:1])
    return reply.model_copy(update={"text": reply.text[:_KEPT_CHARS], "calls": calls, "cut_off": True, "native": None})


def text_of(response: ModelResponse) -> str:
    texts = (part.content for part in response.parts if isinstance(part, TextPart))
    return native.TEXT_SEPARATOR.join(well_formed(text) for text in texts if text.strip())


def _unique_id(given: object, used: set[str]) -> str:
    usable = isinstance(given, str) and PORTABLE_ID.fullmatch(given) and given not in used
    # Random, since compaction may have taken earlier calls out of this request.
    call_id = str(given) if usable else f"call_{secrets.token_hex(6)}"
    used.add(call_id)
    return call_id


def _arguments(part: ToolCallPart, cut_off: bool) -> str:
    if part.args is None or part.args == "":
        # A tool without parameters streams no arguments at all.
        return "" if cut_off else "{}"
    return well_formed(part.args if isinstance(part.args, str) else json.dumps(part.args, ensure_ascii=False))
