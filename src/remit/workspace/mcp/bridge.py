"""The host's end of the socket. Everything that arrives on it is untrusted."""

import asyncio
import importlib
import shlex
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError

from remit.domain.errors import RemitError
from remit.domain.wording import to_install
from remit.sandbox.kinds import container
from remit.sandbox.toolchains import script_python
from remit.settings.user import McpServer
from remit.workspace.mcp.messages import MAX_REQUEST_BYTES, Reply, Request, error_reply

if TYPE_CHECKING:
    from remit.workspace.mcp.server import Server

_MAX_CALLERS = 64
_TRANSFER_SECONDS = 30
_LAUNCHER = """\
#!/bin/sh
for python in {in_container} {python} /usr/bin/python3; do [ -x "$python" ] && break; done
exec "$python" -I -S -B {script} "$@"
"""


class Bridge:
    def __init__(self, servers: Mapping[str, McpServer], folder: Path) -> None:
        self._settings = dict(servers)
        self._folder = folder.resolve()
        self.programs = self._folder / "bin"
        """All that a sandbox needs: show it read-only, and put it on PATH. `start` creates it."""
        self._listener: asyncio.Server | None = None
        self._callers: set[asyncio.Task[None]] = set()
        self._servers: dict[str, Server] = {}
        self._lock = asyncio.Lock()

    async def start(self) -> None:
        """Opens the socket, unless it is open already. Each server starts on its first call."""
        async with self._lock:
            if self._listener:
                return
            try:
                self._install()
                if self._settings:
                    self._listener = await self._listen()
            except OSError as error:
                raise RemitError(
                    f"cannot set up the MCP bridge in {self._folder}: {error.strerror}.\n"
                    "Set REMIT_HOME to a folder on a local disk that you can write to."
                ) from error

    async def close(self) -> None:
        """Return once every call and every server has ended."""
        async with self._lock:
            if self._listener:
                self._listener.close()
                self._listener = None
            for caller in self._callers:
                caller.cancel()
            await asyncio.gather(*self._callers, return_exceptions=True)
            servers, self._servers = self._servers, {}
            await asyncio.gather(*(server.close() for server in servers.values()))

    def _install(self) -> None:
        self.programs.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.programs / ".socket").unlink(missing_ok=True)
        script, launcher = self.programs / ".script.py", self.programs / "remit-mcp"
        script.write_bytes(Path(__file__).with_name("script.py").read_bytes())
        # The sandbox always shows its runner's Python, which is /usr/bin/python3 when Remit's own is in the checkout.
        python = script_python(self._folder)
        text = _LAUNCHER.format(
            in_container=container.PYTHON, python=shlex.quote(str(python)), script=shlex.quote(str(script))
        )
        launcher.write_bytes(text.encode(errors="surrogateescape"))
        launcher.chmod(0o755)

    async def _listen(self) -> asyncio.Server:
        """A socket's path may be about 100 bytes at most, so it is bound by way of a short link."""
        with tempfile.TemporaryDirectory(prefix="remit-", dir="/tmp") as short:
            link = Path(short, "link")
            link.symlink_to(self.programs)
            return await asyncio.start_unix_server(self._accept, link / ".socket", limit=MAX_REQUEST_BYTES)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if not self._listener or len(self._callers) >= _MAX_CALLERS:
            refusal = error_reply(f"At most {_MAX_CALLERS} calls can be open at once. Make fewer in parallel.")
            writer.write(refusal.line())
            writer.close()
            return
        caller = asyncio.create_task(self._serve(reader, writer))
        self._callers.add(caller)
        caller.add_done_callback(self._callers.discard)
        caller.add_done_callback(lambda _: writer.transport.abort())

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError):  # The caller has gone, or has stalled.
            try:
                request = Request.model_validate_json(await asyncio.wait_for(reader.readline(), _TRANSFER_SECONDS))
            except ValidationError:
                reply = error_reply("The request is malformed, or nested too deeply. See `remit-mcp --help`.")
            except ValueError:
                reply = error_reply(f"The request is over {MAX_REQUEST_BYTES >> 20} MB. Send less at a time.")
            else:
                reply = await self._answer_unless_disconnected(request, reader)
            writer.write(reply.line())
            writer.close()
            await asyncio.wait_for(writer.wait_closed(), _TRANSFER_SECONDS)

    async def _answer_unless_disconnected(self, request: Request, reader: asyncio.StreamReader) -> Reply:
        """Cancels the call if the command that made it is killed."""
        answer, disconnected = asyncio.create_task(self._answer(request)), asyncio.create_task(reader.read(1))
        try:
            await asyncio.wait((answer, disconnected), return_when=asyncio.FIRST_COMPLETED)
            return answer.result() if answer.done() else error_reply("The call was cancelled.")
        finally:
            answer.cancel()
            disconnected.cancel()
            await asyncio.gather(answer, disconnected, return_exceptions=True)

    async def _answer(self, request: Request) -> Reply:
        name = request.server
        if name is None:
            return Reply([*self._settings])
        if name not in self._settings:
            return error_reply(f"There is no MCP server named {name!r}. The servers are: {', '.join(self._settings)}.")
        try:
            # The library takes about a second to import, during which other agents must go on.
            await asyncio.to_thread(importlib.import_module, "remit.workspace.mcp.server")
        except ImportError:
            return error_reply(f"MCP support is not installed. The user can add it. {to_install('mcp')}")
        from remit.workspace.mcp.server import Server

        if name not in self._servers:
            self._servers[name] = Server(name, self._settings[name], self._folder / "servers")
        return await self._servers[name].answer(request)
