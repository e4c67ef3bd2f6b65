"""A client whose calls are made in the model process."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from remit import model_process
from remit.domain.conversation import Reply, Request
from remit.models import wire
from remit.models.failures import Failure
from remit.models.stream_listener import STREAM_LISTENER

if TYPE_CHECKING:
    from remit.models.prices import Pricing


class NoModelProcess(Exception):
    """It was never started, or it has ended."""


@dataclass(eq=False)
class _Connection:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    sent: Sequence[Any] = ()

    def shared_with(self, parts: Sequence[Any]) -> int:
        pairs = enumerate(zip(self.sent, parts, strict=False))
        return next((at for at, (old, new) in pairs if old is not new and old != new), min(len(self.sent), len(parts)))

    async def answer(self) -> Any:
        try:
            message = await wire.receive(self.reader)
        except (EOFError, ConnectionError):
            raise NoModelProcess from None
        if isinstance(message, Exception):
            raise message
        return message


class RemoteClient:
    def __init__(self, wanted: wire.Connect) -> None:
        self._wanted = wanted
        self._idle: list[_Connection] = []
        self._reports_cost = False

    @cached_property
    def pricing(self) -> "Pricing":
        from remit.models.prices import Pricing

        return Pricing(self._wanted.endpoint, is_reported=self._reports_cost)

    async def connect(self) -> None:
        """Adds an idle connection, and returns once the libraries are loaded. Raises NoModelProcess."""
        if not (socket := model_process.connect()):
            raise NoModelProcess
        connection = _Connection(*await asyncio.open_connection(sock=socket))
        try:
            wire.send(connection.writer, self._wanted)
            self._reports_cost = await connection.answer()
        except BaseException:
            connection.writer.close()
            raise
        self._idle.append(connection)

    async def send(self, request: Request) -> Reply:
        """As `Client.send`, or raises NoModelProcess."""
        if not self._idle:
            await self.connect()
        parts = wire.parts_of(request)
        # Agents that work at the same time each get the connection that has their history.
        shared, connection = max(((idle.shared_with(parts), idle) for idle in self._idle), key=lambda pair: pair[0])
        self._idle.remove(connection)
        connection.sent = parts
        try:
            reply = await self._call(connection, shared)
        except Failure:
            self._idle.append(connection)
            raise
        except BaseException:
            connection.writer.close()
            raise
        self._idle.append(connection)
        return reply

    async def aclose(self) -> None:
        while self._idle:
            self._idle.pop().writer.close()

    async def _call(self, connection: _Connection, shared: int) -> Reply:
        listener = STREAM_LISTENER.get()
        wire.send(connection.writer, wire.Call(shared, connection.sent[shared:], is_heard=bool(listener)))
        while not isinstance(message := await connection.answer(), Reply):
            if listener:
                listener.text, listener.price = message.__str__, self.pricing.estimate
        return message
