"""OpenAI's chat API, as compatible servers speak it: DeepSeek, Qwen, vLLM, Ollama, llama.cpp."""

import json
from collections.abc import AsyncIterable
from contextlib import suppress
from functools import cached_property
from types import SimpleNamespace
from typing import Any

from httpx2 import AsyncClient, Response
from openai import AsyncOpenAI, AsyncStream, Omit
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.chat.chat_completion_chunk import ChoiceDelta, ChoiceDeltaToolCall
from pydantic_ai import ModelRequest, ModelResponse
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIStreamedResponse
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers import Provider, infer_provider_class
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider
from pydantic_core import to_json

from remit.domain.memo import PerObject
from remit.models.endpoints import Endpoint
from remit.models.providers.base import NO_KEY, Adapter, profile_for, settings_for
from remit.settings.user import Effort


def connect(endpoint: Endpoint, effort: Effort | None, transport: AsyncClient) -> OpenAIChatModel:
    return _TolerantModel(
        endpoint.model,
        provider=provider_for(endpoint, transport),
        profile=profile_for(effort, OpenAIModelProfile(openai_chat_streaming_requires_finish_reason=True)),
        settings=settings_for(effort, {}),
    )


def provider_for(endpoint: Endpoint, transport: AsyncClient) -> Provider[AsyncOpenAI]:
    client = AsyncOpenAI(base_url=endpoint.base_url, api_key=NO_KEY, http_client=transport, max_retries=0)
    vars(client)["chat"] = SimpleNamespace(completions=_PlainCompletions(client))
    profile = None
    if endpoint.preset and endpoint.preset.api.startswith("openai"):
        with suppress(ValueError, ImportError):  # pydantic-ai has model profiles for only some providers.
            profile = infer_provider_class(endpoint.provider).model_profile
    return OpenAICompatibleProvider(endpoint.provider, openai_client=client, profile=profile)


class _PlainCompletions:
    """Sends the arguments as they are, since they are plain JSON already.

    The SDK would walk them to check their types, which is the slowest part of a step on a long history.
    """

    def __init__(self, client: AsyncOpenAI) -> None:
        self._client = client

    async def create(self, *, extra_headers: Any, extra_body: Any, timeout: object, **body: Any) -> Any:
        """`Transport` sets the timeout."""
        given = {name: value for name, value in (body | (extra_body or {})).items() if not isinstance(value, Omit)}
        return await self._client.post(
            "/chat/completions",
            content=to_json(given),
            options={"headers": extra_headers},
            cast_to=ChatCompletion,
            stream=True,
            stream_cls=AsyncStream[ChatCompletionChunk],
        )


class _TolerantModel(OpenAIChatModel):
    """Maps each message once, and not the whole history at every step. The library may add to what it is given."""

    @cached_property
    def _mapped_responses(self) -> PerObject[ModelResponse, Any]:
        return PerObject(super()._map_model_response)

    @cached_property
    def _mapped_requests(self) -> PerObject[ModelRequest, list[Any]]:
        return PerObject(lambda _: [])

    def _map_model_response(self, message: ModelResponse) -> Any:
        return (mapped := self._mapped_responses(message)) and dict(mapped)

    async def _map_user_message(self, message: ModelRequest) -> AsyncIterable[Any]:
        if not (mapped := self._mapped_requests(message)):
            mapping = super()._map_user_message(message)
            mapped[:] = [item async for item in mapping]
        for item in mapped:
            yield dict(item)

    @property
    def streamed_response_cls(self) -> type[OpenAIStreamedResponse]:
        return _TolerantStream


class _TolerantStream(OpenAIStreamedResponse):
    async def validate_chunks(self) -> AsyncIterable[ChatCompletionChunk]:
        calls = _CallNumbers()
        async for chunk in super().validate_chunks():
            for choice in chunk.choices or ():
                # pydantic-ai reads no finish reason from a chunk without a delta.
                choice.delta = choice.delta or ChoiceDelta()
                for delta in choice.delta.tool_calls or ():
                    calls.renumber(delta)
            yield chunk


class _CallNumbers:
    """Tells calls apart where a server omits their index, gives all the same, or repeats the name."""

    def __init__(self) -> None:
        self._count = 0
        self._named: set[int] = set()
        self._latest: dict[int | None, tuple[int, str | None]] = {}

    def renumber(self, delta: ChoiceDeltaToolCall) -> None:
        given = delta.index
        named = bool(delta.function and delta.function.name)
        number, call_id = self._latest.get(given, (None, None))
        if number is None or (named and (given is None or delta.id not in (None, "", call_id))):
            number, self._count = self._count, self._count + 1
            self._latest[given] = (number, delta.id)
        elif number in self._named and delta.function:
            delta.function.name = None
        if named:
            self._named.add(number)
        delta.index = number


async def _as_stream(response: Response) -> Response:
    """Turns a whole completion, from a server that ignores `stream`, into a stream of one chunk."""
    if "event-stream" in response.headers.get("content-type", ""):
        return response
    try:
        content = await response.aread()
    finally:
        await response.aclose()
    if content.lstrip().startswith(b"{"):
        completion = json.loads(content)
        for choice in completion.get("choices") or ():
            choice["delta"] = choice.pop("message", None) or {}
            choice["finish_reason"] = choice.get("finish_reason") or "stop"
        content = f"data: {json.dumps(completion)}\n\n".encode()
    return Response(200, headers={"content-type": "text/event-stream"}, content=content, request=response.request)


ADAPTER = Adapter(
    connect,
    has_error_flag=False,
    images_in_results=False,
    takes_unsigned_reasoning=True,
    kept_details=("extra_content",),  # Gemini's signature, when it is reached through this API.
    repair_response=_as_stream,
)
