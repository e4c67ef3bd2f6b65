"""One run of an agent's program, in a sandbox with its login and its allowed hosts. Every wait on it is bounded."""

import asyncio
import os
import shlex
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from remit.agents.outside.login import Login
from remit.agents.outside.program import Program
from remit.domain.errors import GaveUp
from remit.domain.wording import listed
from remit.sandbox import Kind, Layout, Sandbox
from remit.sandbox.output import OUTPUT_CAP, Capture

T = TypeVar("T")

MAX_LINE_BYTES = 32 * 2**20
_NO_HOST = ("none.invalid",)  # So that there is a proxy, which learns what the program tried to reach.
_MAX_REFUSALS = 10
_EXIT_SECONDS = 3


@dataclass(frozen=True)
class LaunchConfig:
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
    def __init__(self, launch: LaunchConfig) -> None:
        self.output = asyncio.StreamReader(MAX_LINE_BYTES)
        """Its standard output, which ends only once it has exited."""
        self.exit_code: int | None = None
        self.redact = launch.login.redact
        self._launch = launch
        self._cleanup = AsyncExitStack()
        self._failure: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        self._stderr = Capture(8_000, None)
        self._stderr_size = 0
        self._refused_hosts: list[str] = []
        self._last_activity = time.monotonic()

    @property
    def alive(self) -> bool:
        return not (self._failure.done() or self._running.done())

    async def start(self, argv: Sequence[str]) -> None:
        """Starts the program. Call `close` afterwards, even if this raises."""
        loop, login = asyncio.get_running_loop(), self._launch.login
        layout = self._with_access()
        self.sandbox = Sandbox(self._launch.kind, layout)
        self.sandbox.on_refusal = self._on_refused_host
        home = self.sandbox.layout.home
        layout.private.mkdir(mode=0o700, parents=True, exist_ok=True)
        home.mkdir(exist_ok=True)
        self._cleanup.callback(login.remove_from, home)
        login.copy_to(home)
        variables = self._launch.program.entry.variables
        fixed = {name: value.replace("{home}", str(home)) for name, value in variables.items()}

        # Pipes, not a socket: Python's own streams cannot share one socket between input and output.
        (their_input, our_input), (our_output, their_output) = os.pipe(), os.pipe()
        child_ends = os.fdopen(their_input, "r"), os.fdopen(their_output, "w")
        self._child_pipes = [self._cleanup.enter_context(end) for end in child_ends]
        self._input, _ = await loop.connect_write_pipe(asyncio.Protocol, os.fdopen(our_input, "wb", 0))
        self._cleanup.callback(self._drop_input)
        reading, _ = await loop.connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(self.output), os.fdopen(our_output, "rb", 0)
        )
        self._cleanup.callback(reading.close)
        self._running = asyncio.create_task(self._run(argv, login.variables | fixed))
        self._cleanup.push_async_callback(self._stop)

    def write(self, data: bytes) -> None:
        if self._input.get_write_buffer_size() > 4 * MAX_LINE_BYTES:
            self.fail(self.error("sends requests, and does not read the answers"))
        elif not self._input.is_closing():
            self._input.write(data)

    def end_input(self) -> None:
        self._input.close()

    def note_activity(self) -> None:
        self._last_activity = time.monotonic()

    def fail(self, error: Exception) -> None:
        """Makes `wait` raise this error. Only the first one counts."""
        if not self._failure.done():
            self._failure.set_result(error)

    async def wait(self, event: Awaitable[T], max_silence: Callable[[], float]) -> T:
        """Returns the event's result, unless the program fails first or is silent for over `max_silence` seconds."""
        waiting = asyncio.ensure_future(event)
        self._stderr_size = 0
        self.note_activity()
        try:
            while not (waiting.done() or self._failure.done()):
                if time.monotonic() - self._last_activity > max_silence():
                    advice = f"If it needs longer, raise agents.{self._launch.program.name}.silence_seconds."
                    raise self.error(f"hangs: it said nothing for {max_silence():g} s", advice)
                both: list[asyncio.Future[T] | asyncio.Future[Exception]] = [waiting, self._failure]
                await asyncio.wait(both, timeout=0.5, return_when=asyncio.FIRST_COMPLETED)
            if self._failure.done():
                raise self._failure.result()
            return waiting.result()
        finally:
            waiting.cancel()
            await asyncio.gather(waiting, return_exceptions=True)

    def error(self, what: str, advice: str = "Fix the cause, then resume.") -> GaveUp:
        """Returns an error that says what the program did, with its standard error and the hosts it was refused."""
        lines = [f"the agent {self._launch.program.name} {self.redact(what).rstrip('.')}."]
        if stderr := self.redact(self._stderr.finish(None, 0).excerpt).strip():
            lines += ["Its standard error ends:", *(f"  {line[-300:]}" for line in stderr.splitlines()[-6:])]
        if self._refused_hosts:
            lines.append(f"It was refused these hosts: {self.redact(listed(self._refused_hosts))}.")
        return GaveUp("\n".join([*lines, advice]))

    async def let_finish(self, seconds: float = _EXIT_SECONDS) -> None:
        """Ends its input, and gives it a moment to save its session."""
        self.end_input()
        await asyncio.wait([self._running], timeout=seconds)

    async def close(self) -> None:
        """Returns once all its processes have ended, and its login is out of its home folder."""
        await self._cleanup.aclose()

    def _with_access(self) -> Layout:
        layout, program = self._launch.layout, self._launch.program
        installed = program.installed
        # A script may lie beside config.toml, where nothing is shown unless it is named.
        hidden = [folder.resolve() for folder in layout.hide]
        named = [path for path in installed if any(map(path.resolve().is_relative_to, hidden))]
        read = (*layout.read, *program.entry.read, *named)
        hosts = (*layout.hosts, *program.entry.hosts)
        return replace(layout, read=read, installed=installed, hosts=hosts or _NO_HOST)

    async def _run(self, argv: Sequence[str], env: dict[str, str]) -> None:
        stdio = (self._child_pipes[0].fileno(), self._child_pipes[1].fileno())
        try:
            ran = await self.sandbox.run(
                f"exec {shlex.join(argv)}", timeout=None, env=env, stdio=stdio, watch=self._on_stderr
            )
            self.exit_code = ran.exit_code
        except Exception as error:
            self.fail(error)
        await self.sandbox.close()  # What it left running holds the pipe open.
        self._child_pipes[1].close()

    def _drop_input(self) -> None:
        (self._input.abort if self._input.get_write_buffer_size() else self._input.close)()

    async def _stop(self) -> None:
        self._running.cancel()
        await asyncio.wait([self._running])
        await self.sandbox.close()

    def _on_stderr(self, chunk: bytes) -> None:
        self._stderr.add(chunk)
        self._stderr_size += len(chunk)
        if self._stderr_size > OUTPUT_CAP and not self._failure.done():
            self.fail(self.error(f"floods standard error: it wrote over {OUTPUT_CAP >> 20} MB there"))
        elif self._launch.program.entry.protocol == "plain":
            self.note_activity()

    def _on_refused_host(self, host: str) -> None:
        if host in self._refused_hosts or len(self._refused_hosts) >= _MAX_REFUSALS:
            return
        self._refused_hosts.append(host)
        name = self._launch.program.name
        try:
            self._launch.note(f"{name} was refused {self.redact(host)}: it is not in agents.{name}.hosts")
        except Exception as error:
            self.fail(error)
