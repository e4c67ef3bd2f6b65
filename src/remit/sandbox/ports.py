"""Relays connections from a sandbox's loopback to the same port on the host's."""

import asyncio
import re
import socket
from collections.abc import Collection
from contextlib import closing, suppress
from pathlib import Path

_MAX_CONNECTIONS = 200  # a command must not use up the host's descriptors
_REFUSED = re.compile(r"connection refused|ECONNREFUSED|connect call failed|failed to connect|\.s\.PGSQL", re.I)
_LISTENING = "0A"


def advice(output: str, forwarded: Collection[int]) -> str:
    """Return how to forward a port, if the output shows a failure to reach a server on the host."""
    lines = "\n".join(line for line in output.splitlines() if _REFUSED.search(line))
    named = {int(number) for number in re.findall(r"(?:[:=.]|port |', )(\d{4,5})\b", lines)}
    missing = sorted(named.difference(forwarded) & _host_ports()) if named else []
    if not missing:
        return ""
    return (
        "\n[The sandbox has its own localhost. To reach the host's over TCP, the user must add "
        f"`sandbox = {{ ports = {missing} }}` to this repository's entry in Remit's settings.]\n"
    )


def _host_ports() -> set[int]:
    listening = set()
    for table in ("tcp", "tcp6"):
        with suppress(OSError):
            rows = [line.split() for line in Path("/proc/net", table).read_text().splitlines()]
            listening |= {int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == _LISTENING}
    return listening


async def forward(listener: socket.socket) -> None:
    """Relay connections to `listener`, which was opened inside the sandbox, until cancelled."""
    loop = asyncio.get_running_loop()
    slots = asyncio.Semaphore(_MAX_CONNECTIONS)
    listener.setblocking(False)
    async with asyncio.TaskGroup() as relays:
        while await slots.acquire():
            try:
                inside, _ = await loop.sock_accept(listener)
            except OSError:
                slots.release()
                await asyncio.sleep(0.1)
                continue
            relay = relays.create_task(_relay(inside, listener.getsockname()[1]))
            relay.add_done_callback(lambda _: slots.release())


async def _relay(inside: socket.socket, port: int) -> None:
    with suppress(OSError):
        reader, writer = await asyncio.open_connection(sock=inside)
        with closing(writer):
            try:
                host_reader, host_writer = await asyncio.open_connection("127.0.0.1", port)
            except ConnectionRefusedError:
                host_reader, host_writer = await asyncio.open_connection("::1", port)
            with closing(host_writer):
                for end in (writer, host_writer):
                    end.transport.set_write_buffer_limits(0)  # unsent data would keep it open after its slot is freed
                await asyncio.gather(copy(reader, host_writer), copy(host_reader, writer))


async def copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    """Pass on one direction of a connection, and then its end."""
    with suppress(OSError):
        while data := await source.read(65536):
            sink.write(data)
            await sink.drain()
        if sink.can_write_eof():
            sink.write_eof()
            return
    sink.close()
