"""OpenAI's chat API, as compatible servers speak it: DeepSeek, Qwen, vLLM, Ollama, llama.cpp."""

from collections.abc import AsyncIterable
from typing import Any

from openai import AsyncOpenAI, omit
from openai.resources.chat import AsyncCompletions
from openai.types.chat import ChatCompletionChunk
from openai.types.chat.chat_completion_chunk import ChoiceDelta, ChoiceDeltaToolCall
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIStreamedResponse
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers import Provider, infer_provider_class
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

from remit.models.endpoints import PRESETS, Endpoint
from remit.models.providers import profile_for, settings_for
from remit.models.transport import NO_KEY, Transport
from remit.settings.user import Effort


def connect(endpoint: Endpoint, effort: Effort | None, transport: Transport) -> OpenAIChatModel:
    return _TolerantModel(
        endpoint.model,
        provider=provider_for(endpoint, transport),
        profile=profile_for(effort, OpenAIModelProfile(openai_chat_streaming_requires_finish_reason=True)),
        settings=settings_for(effort, {}),
    )


def provider_for(endpoint: Endpoint, transport: Transport) -> Provider[AsyncOpenAI]:
    client = AsyncOpenAI(base_url=endpoint.base_url, api_key=NO_KEY, http_client=transport, max_retries=0)
    client.chat.completions = _QuickCompletions(client)  # type: ignore[misc]
    preset = PRESETS.get(endpoint.provider)
    if preset and preset.api.startswith("openai"):
        quirks = infer_provider_class(endpoint.provider).model_profile
        return OpenAICompatibleProvider(endpoint.provider, openai_client=client, profile=quirks)
    return OpenAICompatibleProvider(endpoint.provider, openai_client=client)


class _QuickCompletions(AsyncCompletions):
    """The SDK walks its arguments against their types, which on a long history is the dearest part of a step.

    These are plain JSON already, and it leaves `extra_body` alone.
    """

    async def create(self, *, messages: Any, tools: Any = omit, extra_body: Any = None, **rest: Any) -> Any:
        whole = {"messages": messages, "tools": tools, **(extra_body or {})}
        return await super().create(messages=[], extra_body=whole, **rest)


class _TolerantModel(OpenAIChatModel):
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
