"""One configured server: connected on first use, reused, and connected again after a failure."""

import asyncio
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import quote

from remit.domain.wording import printable
from remit.settings.user import McpServer
from remit.workspace.mcp.connection import Connection
from remit.workspace.mcp.http import http
from remit.workspace.mcp.messages import Reply, Request, ServerError, error_reply
from remit.workspace.mcp.redaction import Redactor
from remit.workspace.mcp.stdio import stdio
from remit.workspace.mcp.tools import perform


class Server:
    def __init__(self, name: str, settings: McpServer, folder: Path) -> None:
        self._name = name
        self._settings = settings
        self._folder = folder / f"mcp-{quote(name, safe='')[:100]}"
        self._redactor = Redactor(settings)
        self._transport = partial(http, settings) if settings.url else partial(stdio, settings, self._folder, self._log)
        self._connection: Connection | None = None
        self._connecting = asyncio.Lock()

    async def answer(self, request: Request) -> Reply:
        try:
            reply = await self._attempt(request)
        except ServerError as failure:
            reply = error_reply(f"The MCP server {self._name} {failure}")
        return self._redactor.reply(reply)

    async def close(self) -> None:
        if self._connection:
            self._connection.end(ServerError("was closed."))
            await asyncio.wait([self._connection.task])

    async def _attempt(self, request: Request) -> Reply:
        connection = await self._connected()
        seconds = self._settings.timeout_seconds
        try:
            async with asyncio.timeout(seconds):
                return await connection.use(partial(perform, request, self._redactor))
        except TimeoutError:
            message = f"did not answer in {seconds:g} s (`timeout_seconds`)."
            if connection.calls:
                raise ServerError(message) from None
            # It may be stuck for good, and nobody else is waiting on it.
            connection.end(failure := ServerError(f"{message} The next call reconnects."))
            raise failure from None

    async def _connected(self) -> Connection:
        async with self._connecting:
            if self._connection is None or self._connection.failure:
                await self.close()  # The old process may hold a port or a lock that the new one needs.
                self._connection = Connection(self._transport)
            return self._connection

    def _log(self, stderr: str) -> None:
        if stderr:
            with suppress(OSError):
                (self._folder / "stderr.log").write_text(printable(self._redactor.text(stderr)), encoding="utf-8")
