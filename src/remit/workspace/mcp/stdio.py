"""A server that Remit starts.

The library's own transport reads a line of any length into memory, and leaves a server's children running.
"""

import asyncio
import os
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
from anyio.abc import ByteReceiveStream, ByteSendStream, ObjectReceiveStream, ObjectSendStream, Process
from anyio.streams.buffered import BufferedByteReceiveStream
from mcp.client.stdio import get_default_environment
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from remit.settings.user import McpServer
from remit.workspace.mcp.messages import MAX_RESULT_BYTES, TOO_LARGE, ServerError

_MAX_STRAY_LINES = 10_000
_LOG_BYTES = 64 * 1024
_GRACE_SECONDS = 1


class ServerExited(ServerError):
    """The program closed its output."""


@asynccontextmanager
async def stdio(
    server: McpServer, folder: Path, log: Callable[[str], None], fail: Callable[[ServerError], None]
) -> AsyncIterator[Any]:
    """`fail` is called as soon as the server fails. `log` gets the tail of standard error after it exits."""
    process = await _spawn(server, folder)
    assert process.stdin and process.stdout and process.stderr
    stderr = bytearray()
    to_client, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, from_client = anyio.create_memory_object_stream[SessionMessage]()
    stderr_reader = asyncio.create_task(_keep_tail(process.stderr, stderr))

    async def read(stdout: ByteReceiveStream) -> None:
        failure = await _read(stdout, to_client)
        fail(failure)
        raise failure

    try:
        async with to_client, incoming, outgoing, from_client, anyio.create_task_group() as pumps:
            pumps.start_soon(read, process.stdout)
            pumps.start_soon(_write, from_client, process.stdin)
            yield incoming, outgoing
            pumps.cancel_scope.cancel()
    finally:
        with anyio.CancelScope(shield=True):
            await _stop(process, stderr_reader)
        log(stderr.decode(errors="replace"))


async def _spawn(server: McpServer, folder: Path) -> Process:
    program, *arguments = server.command or []
    env = get_default_environment() | {name: os.environ[name] for name in server.env if name in os.environ}
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        command = [Path(program).expanduser() if program.startswith("~/") else program, *arguments]
        # With no controlling terminal, it cannot write to the user's through /dev/tty either.
        return await anyio.open_process(command, cwd=folder, env=env, start_new_session=True)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "its command is not valid"
        raise ServerError(
            f"could not be started ({cause}). The user must check `command` in config.toml: "
            "a program on PATH or an absolute path, then each argument as an item of its own."
        ) from None


async def _read(stdout: ByteReceiveStream, to_client: ObjectSendStream[SessionMessage | Exception]) -> ServerError:
    """Forwards messages until the server fails, and returns the error."""
    lines, stray = BufferedByteReceiveStream(stdout), 0
    while stray < _MAX_STRAY_LINES:
        try:
            line = await lines.receive_until(b"\n", MAX_RESULT_BYTES)
        except anyio.DelimiterNotFound:
            return ServerError(TOO_LARGE)
        except anyio.IncompleteRead:
            return ServerExited("ended without answering. The next call starts it again.")
        try:
            message = jsonrpc_message_adapter.validate_json(line.decode(errors="replace"), by_name=False)
        except ValueError:
            stray += 1  # Many servers print a banner or a log line here.
        else:
            stray = 0
            with suppress(anyio.BrokenResourceError):
                await to_client.send(SessionMessage(message))
    return ServerError("flooded its output with text that is not MCP, and was stopped.")


async def _write(from_client: ObjectReceiveStream[SessionMessage], stdin: ByteSendStream) -> None:
    async for item in from_client:
        with suppress(anyio.BrokenResourceError, OSError):  # `_read` reports the program's end.
            await stdin.send(item.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")


async def _keep_tail(stderr: ByteReceiveStream, tail: bytearray) -> None:
    with suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
        async for chunk in stderr:
            tail += chunk
            del tail[:-_LOG_BYTES]


async def _stop(process: Process, stderr_reader: asyncio.Task[None]) -> None:
    """In the protocol's order: close its input, ask it to stop, then kill it with whatever it started."""
    assert process.stdin
    try:
        with suppress(anyio.BrokenResourceError, OSError), anyio.move_on_after(_GRACE_SECONDS):
            await process.stdin.aclose()
        await _wait_for_exit(process)
        _signal(process, signal.SIGTERM)
        await _wait_for_exit(process)
    finally:
        _signal(process, signal.SIGKILL)
    await asyncio.wait([stderr_reader], timeout=_GRACE_SECONDS)
    stderr_reader.cancel()
    with suppress(anyio.BrokenResourceError, OSError), anyio.move_on_after(_GRACE_SECONDS):
        await process.aclose()


async def _wait_for_exit(process: Process) -> None:
    with anyio.move_on_after(_GRACE_SECONDS):
        await process.wait()


def _signal(process: Process, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)
