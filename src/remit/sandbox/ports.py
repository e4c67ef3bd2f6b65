"""Relays connections from a sandbox's loopback to the same port on the host's."""

import asyncio
import re
import socket
from collections.abc import Collection
from contextlib import suppress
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
    with inside, suppress(OSError), await _connect(port) as outside:
        for end in (inside, outside):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        async with asyncio.TaskGroup() as directions:
            directions.create_task(_copy(inside, outside))
            directions.create_task(_copy(outside, inside))


async def _connect(port: int) -> socket.socket:
    try:
        return await _connect_to(socket.AF_INET, "127.0.0.1", port)
    except ConnectionRefusedError:
        return await _connect_to(socket.AF_INET6, "::1", port)


async def _connect_to(found: socket.AddressFamily, address: str, port: int) -> socket.socket:
    outside = socket.socket(found)
    outside.setblocking(False)
    try:
        await asyncio.get_running_loop().sock_connect(outside, (address, port))
    except BaseException:
        outside.close()
        raise
    return outside


async def _copy(source: socket.socket, sink: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    with suppress(OSError):
        while data := await loop.sock_recv(source, 65536):
            await loop.sock_sendall(sink, data)
            await asyncio.sleep(0)  # neither call yields while data keeps coming
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
