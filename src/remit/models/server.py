"""The model process. Each connection arrives on standard input, as a descriptor. `wire.py` describes the rest."""

import asyncio
import gc
import os
import socket
import sys
import traceback
from contextlib import aclosing, suppress
from typing import Any

from remit.domain.errors import RemitError
from remit.models import lazy_types, wire
from remit.models.failures import Failure
from remit.models.loading import loading_libraries
from remit.models.stream_listener import STREAM_LISTENER, StreamListener

with loading_libraries():
    from remit.models.client import Client

_RELAY_SECONDS = 0.05


async def serve(control: socket.socket) -> None:
    """Returns when the command has ended."""
    tasks: set[asyncio.Task[None]] = set()
    while descriptors := (await asyncio.to_thread(socket.recv_fds, control, 1, 1))[1]:
        os.set_inheritable(descriptors[0], False)
        tasks.add(task := asyncio.create_task(_serve_one(socket.socket(fileno=descriptors[0]))))
        task.add_done_callback(tasks.discard)


async def _serve_one(connection: socket.socket) -> None:
    reader, writer = await asyncio.open_connection(sock=connection)
    try:
        async with aclosing(await asyncio.to_thread(_client_for, await wire.receive(reader))) as client:
            wire.send(writer, client.pricing.is_reported)
            await _take_calls(client, reader, writer)
    except Exception as error:
        wire.send(writer, _portable(error))
    finally:
        writer.close()


def _client_for(wanted: wire.Connect) -> Client:
    with loading_libraries():
        for name in os.environ.keys() - wanted.environment.keys():
            del os.environ[name]
        os.environ.update(wanted.environment)
        return Client(wanted.endpoint, wanted.effort, wanted.limits)


async def _take_calls(client: Client, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    parts: list[Any] = []
    answering: asyncio.Task[None] | None = None
    with suppress(EOFError, ConnectionError):
        while call := await wire.receive(reader):
            parts[call.shared :] = call.rest
            answering = asyncio.create_task(_answer(client, parts, call.is_heard, writer))
    if answering:
        answering.cancel()
        await asyncio.wait([answering])


async def _answer(client: Client, parts: list[Any], is_heard: bool, writer: asyncio.StreamWriter) -> None:
    listener = StreamListener()
    STREAM_LISTENER.set(listener if is_heard else None)
    relaying = asyncio.create_task(_relay(listener, writer)) if is_heard else None
    outcome: object
    try:
        outcome = await client.send(wire.request_from(parts))
    except Exception as error:
        outcome = _portable(error)
    finally:
        if relaying:
            relaying.cancel()
    if listener.price:
        wire.send(writer, listener.text())
    wire.send(writer, outcome)


async def _relay(listener: StreamListener, writer: asyncio.StreamWriter) -> None:
    sent = None
    while True:
        await asyncio.sleep(_RELAY_SECONDS)
        if listener.price and (text := listener.text()) != sent:
            wire.send(writer, sent := text)


def _portable(error: Exception) -> Exception:
    """A library's own error would make the command load that library."""
    is_ours = isinstance(error, Failure | RemitError)
    return error if is_ours else RuntimeError("".join(traceback.format_exception(error)))


if __name__ == "__main__":
    gc.set_threshold(50_000)
    lazy_types.install()
    asyncio.run(serve(socket.socket(fileno=sys.stdin.fileno())))
