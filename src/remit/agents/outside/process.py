"""One run of an agent's program, in a sandbox with its login and its hosts. Whatever it does, a wait on it ends."""

import asyncio
import os
import shlex
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from remit.agents.budget import GaveUp
from remit.agents.outside.login import Login
from remit.agents.outside.program import Program
from remit.domain.wording import listed
from remit.sandbox import OUTPUT_CAP, Kind, Layout, Sandbox
from remit.sandbox.output import Capture
from remit.sandbox.proxy import LOOPBACK, Proxy
from remit.settings.agents import host_and_port

T = TypeVar("T")

LONGEST_LINE = 32 * 2**20
_MOST_REFUSALS = 10
_EXIT_SECONDS = 3


@dataclass(frozen=True)
class Quarters:
    """Where a program runs, and with what."""

    program: Program
    login: Login
    kind: Kind
    layout: Layout
    note: Callable[[str], None]

    @property
    def root(self) -> Path:
        return self.layout.resolved(self.kind).root


class Process:
    def __init__(self, quarters: Quarters) -> None:
        self.output = asyncio.StreamReader(LONGEST_LINE)
        """Its standard output, which ends only once it has exited."""
        self.exit_code: int | None = None
        self.redact = quarters.login.redact
        self._quarters = quarters
        self._undo = AsyncExitStack()
        self._failure: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        self._errors = Capture(8_000, None)
        self._errors_size = 0
        self._refused: list[str] = []
        self._heard = time.monotonic()

    @property
    def alive(self) -> bool:
        return not (self._failure.done() or self._running.done())

    async def start(self, argv: Sequence[str]) -> None:
        """Call `close` afterwards, also if this raises."""
        loop, login = asyncio.get_running_loop(), self._quarters.login
        layout, proxied = await self._with_access()
        self.sandbox = Sandbox(self._quarters.kind, layout)
        home = self.sandbox.layout.home
        layout.private.mkdir(mode=0o700, parents=True, exist_ok=True)
        home.mkdir(exist_ok=True)
        self._undo.callback(login.take_back, home)
        login.lend(home)
        fixed = {
            name: value.replace("{home}", str(home)) for name, value in self._quarters.program.entry.variables.items()
        }

        # Pipes, not a socket: Python's own streams cannot share one socket between input and output.
        (their_input, our_input), (our_output, their_output) = os.pipe(), os.pipe()
        self._theirs = [self._undo.enter_context(os.fdopen(*end)) for end in ((their_input, "r"), (their_output, "w"))]
        self._input, _ = await loop.connect_write_pipe(asyncio.Protocol, os.fdopen(our_input, "wb", 0))
        self._undo.callback(self._drop_input)
        reading, _ = await loop.connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(self.output), os.fdopen(our_output, "rb", 0)
        )
        self._undo.callback(reading.close)
        self._running = asyncio.create_task(self._run(argv, proxied | login.variables | fixed))
        self._undo.push_async_callback(self._end)

    def write(self, data: bytes) -> None:
        if self._input.get_write_buffer_size() > 4 * LONGEST_LINE:
            self.fail(self.fault("asks for much, and reads none of it"))
        elif not self._input.is_closing():
            self._input.write(data)

    def end_input(self) -> None:
        self._input.close()

    def shows_life(self) -> None:
        self._heard = time.monotonic()

    def fail(self, error: Exception) -> None:
        """Make `wait` raise this. Only the first cause counts."""
        if not self._failure.done():
            self._failure.set_result(error)

    async def wait(self, event: Awaitable[T], patience: Callable[[], float]) -> T:
        """The event's result, unless the program fails first, or is silent for longer than `patience` seconds."""
        waiting = asyncio.ensure_future(event)
        self._errors_size = 0
        self.shows_life()
        try:
            while not (waiting.done() or self._failure.done()):
                if time.monotonic() - self._heard > patience():
                    advice = f"If it needs longer, raise agents.{self._quarters.program.name}.silence_seconds."
                    raise self.fault(f"hangs: it said nothing for {patience():g} s", advice)
                both: list[asyncio.Future[T] | asyncio.Future[Exception]] = [waiting, self._failure]
                await asyncio.wait(both, timeout=0.5, return_when=asyncio.FIRST_COMPLETED)
            if self._failure.done():
                raise self._failure.result()
            return waiting.result()
        finally:
            waiting.cancel()
            await asyncio.gather(waiting, return_exceptions=True)

    def fault(self, what: str, advice: str = "Mend the cause, then resume.") -> GaveUp:
        """What the program did, with all that may explain it."""
        redact = self.redact
        lines = [f"the agent {self._quarters.program.name} {redact(what).rstrip('.')}."]
        if said := redact(self._errors.finish(None, 0).excerpt).strip():
            lines += ["Its standard error ends:", *(f"  {line[-300:]}" for line in said.splitlines()[-6:])]
        if self._refused:
            lines.append(f"It was refused these hosts: {redact(listed(self._refused))}.")
        return GaveUp("\n".join([*lines, advice]))

    async def let_finish(self, seconds: float = _EXIT_SECONDS) -> None:
        """End its input, and give it a moment to save its session."""
        self.end_input()
        await asyncio.wait([self._running], timeout=seconds)

    async def close(self) -> None:
        """Return once all its processes have ended, and its login is out of its home folder."""
        await self._undo.aclose()

    async def _with_access(self) -> tuple[Layout, dict[str, str]]:
        layout, program = self._quarters.layout, self._quarters.program
        installed = program.installed
        # A script may lie beside config.toml, where nothing is shown unless it is named.
        named = [
            path for path in installed if any(path.resolve().is_relative_to(folder.resolve()) for folder in layout.hide)
        ]
        layout = replace(layout, read=(*layout.read, *program.entry.read, *named), installed=installed)
        if layout.network:
            return layout, {}
        hosts = set(map(host_and_port, program.entry.hosts))
        proxy = Proxy(hosts, self._refuse)
        self._undo.push_async_callback(proxy.close)
        port = await proxy.start()
        # Clients go round a proxy for loopback, so those ports are forwarded as they are.
        ports = (*layout.ports, port, *(number for host, number in hosts if host in LOOPBACK))
        url = f"http://127.0.0.1:{port}"
        env = {"HTTPS_PROXY": url, "HTTP_PROXY": url, "NO_PROXY": ",".join(LOOPBACK)}
        env |= {name.lower(): value for name, value in env.items()}
        return replace(layout, ports=ports), env | {"NODE_USE_ENV_PROXY": "1"}

    async def _run(self, argv: Sequence[str], env: dict[str, str]) -> None:
        stdio = (self._theirs[0].fileno(), self._theirs[1].fileno())
        try:
            ran = await self.sandbox.run(
                f"exec {shlex.join(argv)}", timeout=None, env=env, stdio=stdio, watch=self._hear
            )
            self.exit_code = ran.exit_code
        except Exception as error:
            self.fail(error)
        await self.sandbox.close()  # What it left running holds the pipe open.
        self._theirs[1].close()

    def _drop_input(self) -> None:
        (self._input.abort if self._input.get_write_buffer_size() else self._input.close)()

    async def _end(self) -> None:
        self._running.cancel()
        await asyncio.wait([self._running])
        await self.sandbox.close()

    def _hear(self, chunk: bytes) -> None:
        self._errors.add(chunk)
        self._errors_size += len(chunk)
        if self._errors_size > OUTPUT_CAP and not self._failure.done():
            self.fail(self.fault(f"floods standard error: it wrote over {OUTPUT_CAP >> 20} MB there"))
        elif self._quarters.program.entry.protocol == "plain":
            self.shows_life()

    def _refuse(self, host: str) -> None:
        if host in self._refused or len(self._refused) >= _MOST_REFUSALS:
            return
        self._refused.append(host)
        name = self._quarters.program.name
        try:
            self._quarters.note(f"{name} was refused {self.redact(host)}: it is not in agents.{name}.hosts")
        except Exception as error:
            self.fail(error)
