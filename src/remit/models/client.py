"""One streamed call through pydantic-ai. Slow to import, so it is loaded only where a call is made."""

import asyncio
import hashlib
import json
import re
from importlib import import_module
from typing import cast

from pydantic_ai import (
    ModelResponse,
    ModelResponseStreamEvent,
    ModelSettings,
    PartDeltaEvent,
    PartStartEvent,
    ToolDefinition,
)
from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import (
    ModelAPIError,
    ModelAuthenticationError,
    ModelConnectionError,
    ModelHTTPError,
    UserError,
)
from pydantic_ai.models import ModelRequestParameters

from remit.domain.conversation import Reply, Request
from remit.models.endpoints import Endpoint
from remit.models.failures import Failure, declined, wait_named_in
from remit.models.messages import Converter
from remit.models.prices import Pricing
from remit.models.providers import module_for
from remit.models.providers.base import Adapter
from remit.models.replies import cut_short, text_of, to_reply
from remit.models.stream_listener import STREAM_LISTENER
from remit.models.text import one_line
from remit.models.transport import Transport
from remit.models.truncation import size_of
from remit.settings.user import Effort, Limits

# A model may think for long behind keep-alive pings, so pings alone get this many times `stall_seconds`.
_PING_STALL_FACTOR = 4
_MAX_REPLY_CHARS, _CHARS_PER_TOKEN = 500_000, 4
_CACHE_KEY = re.compile("prompt_cache_key")


class Client:
    def __init__(self, endpoint: Endpoint, effort: Effort | None, limits: Limits) -> None:
        self._adapter: Adapter = import_module(module_for(endpoint.api, endpoint.model)).ADAPTER
        self._endpoint = endpoint
        self._event_timeout = limits.stall_seconds * _PING_STALL_FACTOR
        self._max_reply_chars = min(_MAX_REPLY_CHARS, _CHARS_PER_TOKEN * limits.context_tokens)
        self._transport = Transport(endpoint, self._adapter, limits.stall_seconds)
        self._model = self._adapter.connect(endpoint, effort, self._transport)
        self._converter = Converter(endpoint, self._adapter, self._model)
        self._cache_key_setting = self._adapter.cache_key_setting
        self.pricing = Pricing(endpoint, is_reported=self._adapter.reports_cost)

    async def send(self, request: Request) -> Reply:
        """Makes one call, with no retry. Raises Failure, or ModelRefused if the model declines."""
        try:
            response, is_endless = await self._stream(request)
            reply = to_reply(response, request, self._endpoint, self._adapter, self.pricing.usage(response.usage))
        except Exception as error:
            # A malformed stream can raise anything inside an SDK.
            failure = self._failure(error)
            if self._cache_key_setting and failure.find(_CACHE_KEY):  # Another server with the same API may refuse it.
                self._cache_key_setting = None
                return await self.send(request)
            raise failure from None
        details = response.provider_details or {}
        if is_endless:  # It is paid for, and the count would have come last.
            usage = self.pricing.estimate(
                size_of(request) // _CHARS_PER_TOKEN, self._max_reply_chars // _CHARS_PER_TOKEN
            )
            return cut_short(reply).model_copy(update={"usage": usage})
        if response.finish_reason == "content_filter":
            raise declined(self._endpoint, one_line(str(details.get("refusal") or details.get("finish_reason") or "")))
        # pydantic-ai puts a finish reason that it does not know in the details alone.
        if not response.finish_reason and "finish_reason" not in details:
            raise Failure("the stream ended before the reply did")
        return reply

    async def aclose(self) -> None:
        await self._transport.aclose()

    async def _stream(self, request: Request) -> tuple[ModelResponse, bool]:
        """Returns the response, and whether it was left unfinished for its size."""
        tools = [
            ToolDefinition(
                name=tool.name, description=tool.description, parameters_json_schema=tool.parameters, strict=False
            )
            for tool in request.tools
        ]
        # Unlike `tool_choice`, this forces the call only on models that allow it while they think.
        parameters = ModelRequestParameters(function_tools=tools, allow_text_output=not (request.form and tools))
        messages = self._converter.to_messages(request)
        settings = {self._cache_key_setting: _conversation_key(request)} if self._cache_key_setting else None
        clock, size = asyncio.get_running_loop().time, 0
        async with (
            asyncio.timeout(self._event_timeout) as deadline,
            model_request_stream(
                self._model,
                messages,
                model_settings=cast(ModelSettings | None, settings),
                model_request_parameters=parameters,
                instrument=False,
            ) as stream,
        ):
            if listener := STREAM_LISTENER.get():
                listener.text, listener.price = lambda: text_of(stream.get()), self.pricing.estimate
            async for event in stream:
                deadline.reschedule(clock() + self._event_timeout)
                if (size := size + _chars_in(event)) > self._max_reply_chars:
                    return stream.get(), True
            return stream.get(), False

    def _failure(self, error: Exception) -> Failure:
        redact = self._endpoint.redact
        if isinstance(error, TimeoutError) or "Timeout" in type(error).__name__:
            return Failure(f"{self._endpoint.place} went silent")
        if isinstance(error, ModelConnectionError):
            reason = one_line(redact(str(_root_cause(error))))
            return Failure(f"the connection to {self._endpoint.place} failed: {reason}")
        if _is_rejected_login(error):
            return Failure(one_line(redact(str(error))), status=401)
        if isinstance(error, ModelAPIError):
            # Of an error inside OpenRouter's stream, the library passes on only the message.
            body = getattr(error.__cause__, "body", None) or error.body if isinstance(error.body, str) else error.body
            message = one_line(redact(_message_in(body) or error.message))
            return Failure(
                message,
                status=error.status_code if isinstance(error, ModelHTTPError) else None,
                details=redact(json.dumps(body, default=str))[:10_000],
                retry_after=_retry_after(error) or wait_named_in(message),
            )
        message = one_line(redact(str(error)))
        if isinstance(error, UserError):
            return Failure(message, status=400)
        return Failure(f"the reply could not be read ({type(error).__name__}: {message})")


def _conversation_key(request: Request) -> str:
    start = request.system + "".join(message.text for message in request.messages[:1])
    return hashlib.sha256(start.encode(errors="replace")).hexdigest()[:32]


def _chars_in(event: ModelResponseStreamEvent) -> int:
    """Each event counts for something, so that a stream of empty ones ends too."""
    if isinstance(event, PartStartEvent):
        return len(str(event.part))
    if isinstance(event, PartDeltaEvent):
        return max(1, len(str(getattr(event.delta, "content_delta", None) or getattr(event.delta, "args_delta", ""))))
    return 0


def _is_rejected_login(error: Exception) -> bool:
    """A cloud's SDK renews its login before the request, so there is no HTTP status."""
    if isinstance(error, ModelAuthenticationError):
        return not isinstance(error, ModelHTTPError)
    return type(error).__name__ == "RefreshError" and not getattr(error, "retryable", False)


def _message_in(body: object) -> str | None:
    match body:
        case str():
            return body
        case {"message": str() as message, "metadata": {"raw": cause} | {"reasons": cause}}:  # OpenRouter's
            return f"{message}: {cause}"
        case {"error": inner} | {"message": inner} | {"detail": inner} | {"Error": {"Message": inner}} | [inner, *_]:
            return _message_in(inner)
    return None


def _retry_after(error: ModelAPIError) -> float | None:
    header = (error.headers or {}).get("retry-after", "") if isinstance(error, ModelHTTPError) else ""
    # pydantic-ai reads whole seconds and dates, as the standard has them. Some servers send a fraction.
    return float(header) if re.fullmatch(r"\d+\.\d+", header) else error.retry_after


def _root_cause(error: BaseException) -> BaseException:
    while error.__cause__ and str(error.__cause__):
        error = error.__cause__
    return error
