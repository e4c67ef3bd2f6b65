"""An HTTP proxy on the host's loopback that reaches the hosts on its list, and no other."""

import asyncio
import base64
import re
from collections.abc import Callable, Collection
from contextlib import ExitStack, closing
from urllib.parse import SplitResult, unquote, urlsplit

from remit.domain.hosts import host_and_port
from remit.sandbox.ports import copy

LOOPBACK = ("localhost", "127.0.0.1", "::1")

_MAX_CLIENTS = 200
_TIMEOUT_SECONDS = 30  # for a request's head, and for a connection
_REQUEST = re.compile(
    rb"(?:CONNECT (?P<tunnel>[!-~]+)|(?P<verb>[A-Z]+) http://(?P<authority>[^\s/?]+)(?P<path>\S*)) HTTP/1\.[01]"
)


class Proxy:
    def __init__(self, hosts: Collection[str], on_refusal: Callable[[str], None]) -> None:
        self._hosts = set(map(host_and_port, hosts))
        self._on_refusal = on_refusal
        self._listener: asyncio.Server | None = None
        self._clients: set[asyncio.Task[None]] = set()

    @property
    def ports(self) -> list[int]:
        """Its own first. Clients bypass a proxy for loopback, so those hosts' ports must be forwarded as they are."""
        assert self._listener
        return [self._listener.sockets[0].getsockname()[1], *(port for host, port in self._hosts if host in LOOPBACK)]

    async def start(self) -> dict[str, str]:
        """Start listening, unless it is. Return the variables that lead programs here."""
        self._listener = self._listener or await asyncio.start_server(self._accept, "127.0.0.1", 0)
        url = f"http://127.0.0.1:{self.ports[0]}"
        env = {"HTTPS_PROXY": url, "HTTP_PROXY": url, "NO_PROXY": ",".join(LOOPBACK)}
        return env | {name.lower(): value for name, value in env.items()} | {"NODE_USE_ENV_PROXY": "1"}

    async def close(self) -> None:
        if self._listener:
            self._listener.close()
            self._listener = None
        for client in self._clients:
            client.cancel()
        await asyncio.gather(*self._clients, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._clients) >= _MAX_CLIENTS:
            writer.close()
            return
        client = asyncio.create_task(self._serve(reader, writer))
        self._clients.add(client)
        client.add_done_callback(self._clients.discard)
        client.add_done_callback(lambda _: writer.close())

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            head = await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), _TIMEOUT_SECONDS)
            host, port, passed_on = parse_request(head)
        except (ValueError, OSError, EOFError, asyncio.LimitOverrunError):
            return _respond(writer, "400 Bad Request", "This is not a request to a proxy.")
        # Before any look-up, since a name can itself carry a secret out.
        if (host, port) not in self._hosts:
            self._on_refusal(host[:253] if port == 443 else f"{host[:253]}:{port}")
            return _respond(writer, "403 Forbidden", "Remit's sandbox does not allow this host.")
        try:
            server_reader, server_writer = await asyncio.wait_for(_connect(host, port), _TIMEOUT_SECONDS)
        except (ValueError, OSError, EOFError, asyncio.LimitOverrunError) as error:
            return _respond(writer, "502 Bad Gateway", f"{host}:{port} cannot be reached: {error}")
        with closing(server_writer):
            if passed_on:
                server_writer.write(passed_on)
            else:
                writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            await asyncio.gather(copy(reader, server_writer), copy(server_reader, writer))
        return None


def parse_request(head: bytes) -> tuple[str, int, bytes]:
    """Return the host, the port, and the request head to pass on, which is empty for a tunnel. Raises ValueError."""
    line, *fields = head.removesuffix(b"\r\n\r\n").split(b"\r\n")
    if not (request := _REQUEST.fullmatch(line)):
        raise ValueError
    if any(b"\n" in field or b"\r" in field for field in fields):  # A server may read a second Host field there.
        raise ValueError
    if request["tunnel"]:
        return *host_and_port(request["tunnel"].decode()), b""
    authority = request["authority"].decode()
    # One request a connection: the next might be meant for another host.
    kept = [field for field in fields if not field.lower().startswith((b"proxy-", b"connection:", b"host:"))]
    line = b"%s /%s HTTP/1.1" % (request["verb"], request["path"].removeprefix(b"/"))
    passed_on = b"\r\n".join([line, b"Host: " + request["authority"], b"Connection: close", *kept, b"", b""])
    return *host_and_port(authority if re.search(r":\d+$", authority) else f"{authority}:80"), passed_on


async def _connect(host: str, port: int) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    if not (upstream := _users_proxy(host)):
        return await asyncio.open_connection(host, port)
    secure = upstream.scheme == "https"
    reader, writer = await asyncio.open_connection(
        upstream.hostname, upstream.port or (443 if secure else 80), ssl=secure
    )
    target = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    lines = [f"CONNECT {target} HTTP/1.1", f"Host: {target}"]
    if upstream.username:
        login = f"{unquote(upstream.username)}:{unquote(upstream.password or '')}"
        lines.append(f"Proxy-Authorization: Basic {base64.b64encode(login.encode()).decode()}")
    with ExitStack() as undo:
        undo.callback(writer.close)
        writer.write("\r\n".join([*lines, "", ""]).encode())
        if not re.match(rb"HTTP/1\.[01] 2", await reader.readuntil(b"\r\n\r\n")):
            raise ConnectionRefusedError("the proxy in HTTPS_PROXY refused")
        undo.pop_all()
    return reader, writer


def _users_proxy(host: str) -> SplitResult | None:
    from urllib.request import getproxies, proxy_bypass

    url = getproxies().get("https")
    if not url or host in LOOPBACK or proxy_bypass(host):
        return None
    upstream = urlsplit(url if "://" in url else f"http://{url}")
    if upstream.scheme not in ("http", "https"):
        raise ValueError("HTTPS_PROXY does not name an HTTP proxy")
    return upstream


def _respond(writer: asyncio.StreamWriter, status: str, text: str) -> None:
    body = f"{text}\n".encode()
    writer.write(f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n".encode() + body)
