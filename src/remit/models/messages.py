"""Converts any conversation to messages that every provider accepts. The same history gives the same messages."""

import base64
import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any, cast

from pydantic_ai import (
    BinaryContent,
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    SystemPromptPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import Model
from pydantic_core import from_json

from remit.domain.conversation import Image, Prompt, Reply, Request, ToolCall, ToolResult
from remit.domain.memo import PerObject
from remit.models import native
from remit.models.endpoints import Endpoint
from remit.models.providers.base import Adapter
from remit.models.replies import PORTABLE_ID
from remit.models.text import well_formed

_TOOL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


class Converter:
    """For one model. Each message is converted once, however many requests carry it."""

    def __init__(self, endpoint: Endpoint, adapter: Adapter, model: Model) -> None:
        self._prompt = PerObject(_prompt)
        self._result = PerObject[ToolResult, list[ModelRequestPart]](lambda result: list(_result(result, adapter)))
        self._response = PerObject[Reply, ModelResponse](lambda reply: _response(reply, endpoint, model))
        self._turns = PerObject[Reply, list[tuple[list[ModelRequestPart], ModelRequest]]](lambda _: [])

    def to_messages(self, request: Request) -> list[ModelMessage]:
        messages: list[ModelMessage] = []
        turn: list[ModelRequestPart] = []
        for message in request.messages:
            if message.role == "assistant":
                messages += [self._turn_before(message, turn), self._response(message)]
                turn = []
            else:
                turn += self._result(message) if message.role == "tool" else [self._prompt(message)]
        messages.append(_user_turn(turn))
        if system := _or_placeholder(request.system, ""):
            messages[0] = ModelRequest([SystemPromptPart(system), *cast(ModelRequest, messages[0]).parts])
        return messages

    def _turn_before(self, reply: Reply, parts: list[ModelRequestPart]) -> ModelRequest:
        """The same object for as long as its parts stay the same, so that a provider can keep what it makes of it."""
        known = self._turns(reply)
        if not known or known[0][0] != parts:
            known[:] = [(parts, _user_turn(parts))]
        return known[0][1]


def _user_turn(parts: list[ModelRequestPart]) -> ModelRequest:
    """Returns a turn that is never empty and has results first, as nothing may come between a call and its result."""
    ordered = sorted(parts, key=lambda part: not isinstance(part, ToolReturnPart))
    return ModelRequest(ordered or [UserPromptPart("Continue.")])


def _prompt(prompt: Prompt) -> UserPromptPart:
    text = _or_placeholder(prompt.text, "(empty message)")
    images = [content for image in prompt.images if (content := _image(image))]
    return UserPromptPart([text, *images] if images else text)


def _response(reply: Reply, endpoint: Endpoint, model: Model) -> ModelResponse:
    calls = [ToolCallPart(_name(call.name), _arguments(call), _id(call.id)) for call in reply.calls]
    text = _or_placeholder(reply.text, "" if calls else "(empty reply)")
    # Reasoning is signed for the model that wrote it.
    extras = reply.native if reply.model == endpoint.ref else None
    parts = list(native.unpack(extras, endpoint.api, model.system, text, calls))
    return ModelResponse(parts, provider_name=model.system, provider_url=model.base_url, model_name=endpoint.model)


def _result(result: ToolResult, adapter: Adapter) -> Iterator[ModelRequestPart]:
    name, call_id, text = _name(result.name), _id(result.call_id), _or_placeholder(result.text, "(no output)")
    image = _image(result.image) if result.image else None
    if image and not adapter.images_in_results:
        yield ToolReturnPart(name, text, call_id)
        yield UserPromptPart([f"The image of the result {call_id}:", image])
        return
    content = [text, image] if image else text
    yield ToolReturnPart(
        name, content, call_id, outcome="failed" if adapter.has_error_flag and not result.ok else "success"
    )


def _image(image: Image) -> BinaryContent | None:
    try:
        data = base64.b64decode(image.base64)
    except ValueError:
        return None
    return BinaryContent(data, media_type=image.media_type) if data and image.media_type in _IMAGE_TYPES else None


def _arguments(call: ToolCall) -> dict[str, Any]:
    """Returns a JSON object, whatever the model wrote. Some providers refuse a history that holds anything else."""
    try:
        arguments = from_json(call.arguments)
        json.dumps(arguments, allow_nan=False)
    except (ValueError, TypeError):
        arguments = None
    if isinstance(arguments, dict):
        return arguments
    return {"invalid_arguments": well_formed(call.arguments[:1000])}


def _name(name: str) -> str:
    return name if _TOOL_NAME.fullmatch(name) else "invalid_tool_name"


def _id(call_id: str) -> str:
    if PORTABLE_ID.fullmatch(call_id):
        return call_id
    return f"call_{hashlib.sha256(call_id.encode(errors='surrogatepass')).hexdigest()[:16]}"


def _or_placeholder(text: str, placeholder: str) -> str:
    """Replaces blank text, which some providers refuse."""
    return well_formed(text) if text and not text.isspace() else placeholder
