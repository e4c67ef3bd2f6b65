"""What passes between a command and its model process. Each connection has one client, and one call at a time.

    command                          model process
    Connect                      ->
                                 <-  whether the provider reports costs, or an error
    Call                         ->
                                 <-  the text so far (any number of times, if it was asked for)
                                 <-  the Reply, or an error

To hang up cancels the call. Both ends are Remit's own, so the messages are pickles.
"""

import asyncio
import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from remit.domain.conversation import Request
from remit.models.endpoints import Endpoint
from remit.settings.user import Effort, Limits

_HEADER = 8


@dataclass(frozen=True)
class Connect:
    endpoint: Endpoint
    effort: Effort | None
    limits: Limits
    environment: Mapping[str, str]
    """For proxies, certificates and the clouds' credentials."""


@dataclass(frozen=True)
class Call:
    """A request, less the start that it shares with this connection's last one."""

    shared: int
    rest: Sequence[Any]
    is_heard: bool


def parts_of(request: Request) -> tuple[Any, ...]:
    return request.system, request.tools, request.form, *request.messages


def request_from(parts: Sequence[Any]) -> Request:
    system, tools, form, *messages = parts
    return Request.model_construct(system=system, tools=tools, form=form, messages=tuple(messages))


def send(writer: asyncio.StreamWriter, message: object) -> None:
    data = pickle.dumps(message)
    writer.write(len(data).to_bytes(_HEADER) + data)


async def receive(reader: asyncio.StreamReader) -> Any:
    """Raises EOFError or ConnectionError if the other end has gone."""
    size = int.from_bytes(await reader.readexactly(_HEADER))
    return pickle.loads(await reader.readexactly(size))
