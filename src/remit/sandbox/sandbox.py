"""A long-lived sandbox that runs shell commands."""

import asyncio
import os
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

from remit.sandbox import carry, environment, ports, supervisor
from remit.sandbox.access import certificate_settings, network_settings
from remit.sandbox.kinds import KINDS
from remit.sandbox.launch import Launch
from remit.sandbox.layout import Kind, Layout
from remit.sandbox.output import Capture, Output
from remit.sandbox.proxy import Proxy
from remit.sandbox.session import Session, StartFailed, SupervisorGone

_MAX_REFUSALS = 8


class Sandbox:
    """Starts on the first `run`. What a command leaves in the background lives until `close`."""

    def __init__(self, kind: Kind, layout: Layout) -> None:
        self.kind = kind
        self.layout = layout.resolved(kind)
        self._has_own_loopback = KINDS[kind].has_own_loopback and not layout.network
        self._session: Session | None = None
        self._starting: asyncio.Task[Session] | None = None
        self._env: dict[str, str] = {}
        self._proxy: Proxy | None = None
        self._refused: dict[str, None] = {}
        self.on_refusal: Callable[[str], None] = lambda host: None
        """Called with each host that the proxy refuses."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def run(
        self,
        command: str,
        *,
        timeout: float | None,
        cwd: str = ".",
        env: Mapping[str, str] | None = None,
        log: Path | None = None,
        limit: int = 12_000,
        stdio: tuple[int, int] | None = None,
        watch: Callable[[bytes], None] | None = None,
    ) -> Output:
        """Run `command` in a new shell. A timeout or a cancellation ends it with its children.

        The `stdio` descriptors become its standard input and output. The excerpt, and what
        `watch` is given as it comes, are then standard error alone.
        """
        if log:
            log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("wb") if log else nullcontext() as file:
            capture = Capture(limit, file, watch)
            if "\0" in command:
                capture.add(b"The command did not start: it holds a NUL byte. Write one as printf '\\0'.\n")
                return capture.finish(126, 0.0)
            folder = self.layout.root / cwd
            for _ in range(2):  # an earlier command may have left the supervisor dead
                session = await self.start()
                variables = {**self._variables(folder), **(env or {})}
                began = time.monotonic()
                with suppress(SupervisorGone):
                    exit_code = await session.run(command, folder, variables, timeout, capture, stdio)
                    return self._with_network_advice(capture.finish(exit_code, time.monotonic() - began))
            raise StartFailed("it ended before it took the command")

    def prepare_shell(self) -> None:
        """If the sandbox is running, start the next command's shell now, as that takes longer than most commands."""
        if self._session and self._starting and self._starting.done():
            self._session.prepare(self.layout.root, self._variables(self.layout.root))

    async def pause(self) -> None:
        """Pause every process inside, until `resume`."""
        if self._session and not self._session.closed:
            await self._session.send_and_wait(supervisor.PAUSE)

    async def resume(self) -> None:
        if self._session and not self._session.closed:
            await self._session.send_and_wait(supervisor.RESUME)

    async def start(self) -> Session:
        """Start, unless it is running."""
        if self._starting is None or self._starting.done():
            if self._session and not self._session.closed:
                return self._session
            self._starting = asyncio.create_task(self._start())
        # Calls share one start, and one that is cancelled must not leave it half done.
        return await asyncio.shield(self._starting)

    def start_early(self) -> None:
        """Start in the background, since copying carried folders can keep the first command waiting."""
        if not self._starting:
            self._starting = asyncio.create_task(self._start())
            # The first command tries again, and reports any failure.
            self._starting.add_done_callback(lambda task: task.cancelled() or task.exception())

    async def close(self) -> None:
        """Return once every process inside has ended. `run` starts the sandbox again."""
        if self._starting:
            await asyncio.gather(asyncio.shield(self._starting), return_exceptions=True)
        if self._session:
            await self._session.close()
        if self._proxy:
            await self._proxy.close()

    def _variables(self, folder: Path) -> dict[str, str]:
        return {**self._env, "PWD": os.path.normpath(folder)}

    def _with_network_advice(self, output: Output) -> Output:
        refused, self._refused = self._refused, {}
        if output.exit_code == 0:
            return output
        advice = ports.advice(output.excerpt, self.layout.ports) if self._has_own_loopback else ""
        if refused:
            advice += (
                f"\n[The sandbox refused {', '.join(refused)}. To allow a host, the user must add it to "
                "`sandbox.hosts` in this repository's entry in Remit's settings.]\n"
            )
        return replace(output, excerpt=output.excerpt + advice)

    async def _start(self) -> Session:
        if self._session:
            await self._session.close()
        try:
            return await self._launch(overlay=True)
        except StartFailed as error:
            # Only trying tells whether this kernel and these file systems can make an overlay.
            if "overlay" not in str(error):
                raise
            return await self._launch(overlay=False)

    async def _launch(self, *, overlay: bool) -> Session:
        layout, proxied = self.layout, dict[str, str]()
        if layout.hosts and not layout.network:
            self._proxy = self._proxy or Proxy(layout.hosts, self._on_refusal)
            proxied = await self._proxy.start()
            layout = replace(layout, ports=(*layout.ports, *self._proxy.ports))
        try:
            launch, env = await asyncio.to_thread(_prepare, self.kind, layout, overlay)
        except OSError as error:
            raise StartFailed(str(error)) from error
        self._env, self._session = env | proxied, Session()
        await self._session.start(launch, layout, sorted(set(layout.ports)) if self._has_own_loopback else ())
        return self._session

    def _on_refusal(self, host: str) -> None:
        if len(self._refused) < _MAX_REFUSALS:
            self._refused[host] = None
        self.on_refusal(host)


def _prepare(kind: Kind, layout: Layout, overlay: bool) -> tuple[Launch, dict[str, str]]:
    """Make the sandbox's folders. Return how to start it, and the commands' variables."""
    layout.private.mkdir(mode=0o700, parents=True, exist_ok=True)
    if installed := layout.environment:
        carry.copy_once(layout, installed.home, layout.home)
        carry.copy_once(layout, installed.cache, layout.cache)
    for folder in (layout.home, layout.scratch, layout.cache, *layout.write):
        folder.mkdir(parents=True, exist_ok=True)
    wanted = layout.toolchains(layout)
    if layout.network:
        wanted += network_settings()
    if layout.hosts:
        wanted = certificate_settings() + wanted
    environment.prepare_home_and_cache(layout, wanted)
    access = KINDS[kind].access(layout, wanted)
    if not layout.mounted:
        carry.copy_into_tree(layout)
    return KINDS[kind].launch(layout, access, overlay=overlay), environment.variables(layout, access, KINDS[kind])
