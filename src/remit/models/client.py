"""One streamed call through pydantic-ai. Slow to import, so only `Model.warm` imports it."""

import asyncio
import json
import re
from importlib import import_module

from pydantic_ai import ModelResponse, ToolDefinition
from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import ModelAPIError, ModelConnectionError, ModelHTTPError, UserError
from pydantic_ai.models import ModelRequestParameters

from remit.domain.conversation import Reply, Request
from remit.models.endpoints import Endpoint
from remit.models.failures import Failure
from remit.models.messages import to_messages
from remit.models.prices import Pricing
from remit.models.providers.base import Adapter
from remit.models.replies import text_of, to_reply
from remit.models.stream_listener import STREAM_LISTENER
from remit.models.text import one_line
from remit.models.transport import Transport
from remit.settings.user import Effort

# A model may think for long behind keep-alive pings, so pings alone get this many times `stall_seconds`.
_PING_STALL_FACTOR = 4


class Client:
    def __init__(self, endpoint: Endpoint, effort: Effort | None, stall_seconds: float) -> None:
        self._adapter: Adapter = import_module(f"remit.models.providers.{endpoint.api.replace('-', '_')}").ADAPTER
        self._endpoint = endpoint
        self._event_timeout = stall_seconds * _PING_STALL_FACTOR
        self._transport = Transport(endpoint, self._adapter, stall_seconds)
        self._model = self._adapter.connect(endpoint, effort, self._transport)
        self._pricing = Pricing(endpoint)

    async def send(self, request: Request) -> Reply:
        """Makes one call, with no retry. Raises Failure."""
        try:
            response = await self._stream(request)
            # pydantic-ai puts a finish reason that it does not know in the details alone.
            if response.finish_reason or "finish_reason" in (response.provider_details or {}):
                usage = self._pricing.usage(response.usage)
                return to_reply(response, request, self._endpoint, self._adapter, usage)
        except Exception as error:
            # A malformed stream can raise anything inside an SDK.
            raise self._failure(error) from None
        raise Failure("the stream ended before the reply did")

    async def close(self) -> None:
        await self._transport.aclose()

    async def _stream(self, request: Request) -> ModelResponse:
        tools = [
            ToolDefinition(
                name=tool.name, description=tool.description, parameters_json_schema=tool.parameters, strict=False
            )
            for tool in request.tools
        ]
        # Unlike `tool_choice`, this forces the call only on models that allow it while they think.
        parameters = ModelRequestParameters(function_tools=tools, allow_text_output=not (request.form and tools))
        messages = to_messages(request, self._endpoint, self._adapter, self._model)
        clock = asyncio.get_running_loop().time
        async with (
            asyncio.timeout(self._event_timeout) as deadline,
            model_request_stream(
                self._model, messages, model_request_parameters=parameters, instrument=False
            ) as stream,
        ):
            if listener := STREAM_LISTENER.get():
                listener.text, listener.price = lambda: text_of(stream.get()), self._pricing.estimate
            async for _ in stream:
                deadline.reschedule(clock() + self._event_timeout)
            return stream.get()

    def _failure(self, error: Exception) -> Failure:
        redact = self._endpoint.redact
        if isinstance(error, TimeoutError) or "Timeout" in type(error).__name__:
            return Failure(f"{self._endpoint.base_url} went silent")
        if isinstance(error, ModelConnectionError):
            reason = one_line(redact(str(_root_cause(error))))
            return Failure(f"the connection to {self._endpoint.base_url} failed: {reason}")
        if isinstance(error, ModelAPIError):
            return Failure(
                one_line(redact(_message_in(error.body) or error.message)),
                status=error.status_code if isinstance(error, ModelHTTPError) else None,
                details=redact(json.dumps(error.body, default=str))[:10_000],
                retry_after=_retry_after(error),
            )
        message = one_line(redact(str(error)))
        if isinstance(error, UserError):
            return Failure(message, status=400)
        return Failure(f"the reply could not be read ({type(error).__name__}: {message})")


def _message_in(body: object) -> str | None:
    match body:
        case str():
            return body
        case {"error": inner} | {"message": inner} | {"detail": inner} | [inner, *_]:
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
