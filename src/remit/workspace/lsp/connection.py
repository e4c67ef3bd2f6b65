"""The JSON-RPC connection to one server process. Every wait on it ends if the server fails."""

import asyncio
import logging
import socket
import threading
from collections.abc import Awaitable
from typing import Any, TypeVar

from lsprotocol import types
from pygls.client import JsonRPCClient
from pygls.exceptions import JsonRpcException
from pygls.io_ import run_async
from pygls.protocol import JsonRPCProtocol, default_converter

from remit.domain.wording import clipped, printable
from remit.sandbox import Sandbox

T = TypeVar("T")

_OUTPUT_BUDGET = 64 * 2**20  # bytes from one call to the next
_LINE_COST = 1024  # so that a flood of small messages runs out as soon as one of large ones
_RETRY_CODES = (types.LSPErrorCodes.ContentModified, types.LSPErrorCodes.ServerCancelled)

logging.getLogger("pygls").addHandler(logging.NullHandler())  # or a server's text would reach the terminal


class ServerFailed(Exception):
    """The server can no longer be used. The message says what it did."""


class RequestRefused(Exception):
    """The server answered a request with an error."""


class _Protocol(JsonRPCProtocol):
    """Only types the messages. pygls's own LSP class also acts as a server, and would obey an `exit`."""

    def get_message_type(self, method: str) -> Any:
        return types.METHOD_TO_TYPES.get(method, (None, None))[0]

    def get_result_type(self, method: str) -> Any:
        return types.METHOD_TO_TYPES.get(method, (None, None))[1]


class Connection:
    def __init__(self, sandbox: Sandbox) -> None:
        self.client = JsonRPCClient(_Protocol, _converter)
        self._sandbox = sandbox
        self._budget = _OUTPUT_BUDGET
        self._tasks: list[asyncio.Task[str]] = []
        """Each ends only when the server fails, and returns the reason."""
        self._writer: asyncio.StreamWriter | None = None

    @property
    def alive(self) -> bool:
        return not any(task.done() for task in self._tasks)

    async def open(self, script: str) -> None:
        client_socket, self._server_socket = socket.socketpair()
        self._reader, self._writer = await asyncio.open_connection(sock=client_socket)
        self.client.protocol.set_writer(self._writer)
        self._tasks = [asyncio.create_task(self._run(script)), asyncio.create_task(self._listen())]

    def reset_output_budget(self) -> None:
        self._budget = _OUTPUT_BUDGET

    def notify(self, method: str, params: object) -> None:
        self.client.protocol.notify(method, params)

    async def request(self, method: str, params: object) -> Any:
        while True:
            try:
                return await self.wait(self.client.protocol.send_request_async(method, params))
            except JsonRpcException as error:
                if error.code not in _RETRY_CODES:
                    raise RequestRefused(printable(str(error.message))[:500]) from None
            await asyncio.sleep(0.1)

    async def wait(self, event: Awaitable[T]) -> T:
        """The event's result, unless the server fails first."""
        waiting = asyncio.ensure_future(event)
        try:
            await asyncio.wait([waiting, *self._tasks], return_when=asyncio.FIRST_COMPLETED)
            if waiting.done() and not waiting.cancelled():
                return waiting.result()
        finally:
            waiting.cancel()
        raise ServerFailed(next((task.result() for task in self._tasks if task.done()), "cancelled a request"))

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._writer:
            self._writer.transport.abort()
            self._server_socket.close()
        await self._sandbox.close()

    async def readline(self) -> bytes:
        self._spend(_LINE_COST)
        line = await self._reader.readline()
        self._spend(len(line))
        return line

    async def readexactly(self, n: int) -> bytes:
        self._spend(n)
        return await self._reader.readexactly(n)

    def _spend(self, size: int) -> None:
        self._budget -= size
        if self._budget < 0:
            raise ServerFailed("sent far too much output")

    async def _run(self, script: str) -> str:
        descriptor = self._server_socket.fileno()
        output = await self._sandbox.run(script, timeout=None, stdio=(descriptor, descriptor))
        excerpt = clipped(output.excerpt.partition("Stack backtrace:")[0].strip(), 800)
        ending = "is not installed" if output.exit_code == 127 else f"ended with exit code {output.exit_code}"
        return f"{ending} ({excerpt})" if excerpt else ending

    async def _listen(self) -> str:
        try:
            await run_async(threading.Event(), self, self.client.protocol, error_handler=_fail_on_error)
        except ServerFailed as error:
            return str(error)
        except (OSError, EOFError, ValueError):
            return "sent something that is not a message"
        return "closed its output"


def _converter() -> Any:
    """Reads only the parts that matter here: the library rejects ty's capabilities and gopls's reports whole."""

    def capabilities(offered: dict[str, Any], _: type) -> types.ServerCapabilities:
        commands = (offered.get("executeCommandProvider") or {}).get("commands") or ()
        return types.ServerCapabilities(
            execute_command_provider=types.ExecuteCommandOptions(list(commands)),
            diagnostic_provider=types.DiagnosticOptions(True, False) if offered.get("diagnosticProvider") else None,
        )

    def report(sent: dict[str, Any], _: type) -> types.RelatedFullDocumentDiagnosticReport:
        items = converter.structure(sent.get("items") or [], list[types.Diagnostic])
        return types.RelatedFullDocumentDiagnosticReport(items)

    converter = default_converter()  # type: ignore[no-untyped-call]
    converter.register_structure_hook(types.ServerCapabilities, capabilities)
    converter.register_structure_hook(types.RelatedFullDocumentDiagnosticReport, report)
    return converter


def _fail_on_error(*_: object) -> None:
    # The message may have been the awaited answer.
    raise ServerFailed("sent a malformed message")
