"""One connection to a server, from its handshake to its end."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import Any, TypeVar

import anyio
import httpx2
from mcp import Client, MCPError
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

from remit.workspace.mcp.messages import ServerError
from remit.workspace.mcp.stdio import ServerExited

Result = TypeVar("Result")
Transport = Callable[[Callable[[ServerError], None]], AbstractAsyncContextManager[Any]]
"""Opens the streams to a server, given a way to report that it failed."""

# The library logs tracebacks that quote servers, and with no handler Python prints them on the user's terminal.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())
    logging.getLogger(_name).propagate = False


class Connection:
    """The library's client must be entered and left by one task, so it runs in its own, and callers share it."""

    def __init__(self, transport: Transport) -> None:
        self.failure: ServerError | None = None
        self.calls = 0
        self._client: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self._failed = asyncio.Event()
        self._scope = anyio.CancelScope()
        self.task = asyncio.create_task(self._run(transport))

    async def use(self, work: Callable[[Client], Awaitable[Result]]) -> Result:
        """The result of `work`, or the reason why the connection ended first."""

        async def when_ready() -> Result:
            return await work(await asyncio.shield(self._client))

        working, failed = asyncio.create_task(when_ready()), asyncio.create_task(self._failed.wait())
        self.calls += 1
        try:
            await asyncio.wait((working, failed), return_when=asyncio.FIRST_COMPLETED)
            if not working.done() or working.cancelled():
                raise self.failure or ServerError("dropped the call.")
            if isinstance(error := working.exception(), ConnectionClosedError | SessionNotFoundError):
                self.end(ServerError("lost the connection. The next call connects again."))
            if error:
                raise self.failure or as_server_error(error)
            return working.result()
        finally:
            self.calls -= 1
            working.cancel()
            failed.cancel()

    def end(self, reason: ServerError) -> None:
        """Closes the connection, keeping the first reason given. Await `task` to know that the server is gone."""
        self.failure = self.failure or reason
        self._failed.set()
        self._scope.cancel()

    async def _run(self, transport: Transport) -> None:
        try:
            with self._scope:
                try:
                    await self._connect(transport, "auto")
                except* ServerExited:
                    if self._client.done():
                        raise
                    # Some older servers exit at any first message but `initialize`.
                    await self._connect(transport, "legacy")
        except Exception as error:
            self.end(as_server_error(error))

    async def _connect(self, transport: Transport, mode: str) -> None:
        def fail(reason: ServerError) -> None:
            if self._client.done() or not isinstance(reason, ServerExited):
                self.end(reason)

        # The server also supplies the result's schema, so validation protects nothing and may take unbounded time.
        async with Client(transport(fail), mode=mode, validate_tool_results=False, cache=None) as client:
            self._client.set_result(client)
            await anyio.sleep_forever()


def as_server_error(error: BaseException) -> ServerError:
    """The text of other errors is never passed on: it may quote the address or a header."""
    if isinstance(error, BaseExceptionGroup):
        failures, _ = error.split(ServerError)
        return as_server_error((failures or error).exceptions[0])
    if isinstance(error, ServerError):
        return error
    if isinstance(error, MCPError):
        return ServerError(f"answered with an error: {error.message}")
    if isinstance(error, httpx2.HTTPError | httpx2.InvalidURL):
        return ServerError(
            f"cannot be reached ({type(error).__name__}). The user must check its `url`, and that it is up."
        )
    return ServerError(f"gave an answer that is not valid MCP ({type(error).__name__}).")
