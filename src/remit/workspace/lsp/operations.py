"""One agent's language servers: started on first use, kept up to date, replaced when they fail."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from remit.domain.errors import RemitError, ToolError
from remit.projects.ecosystems.base import Language
from remit.sandbox import Sandbox
from remit.settings.user import LanguageServer
from remit.workspace.files.operations import Files, Guard
from remit.workspace.lsp.languages import language_of, launch
from remit.workspace.lsp.snapshot import take_snapshot

# The protocol's types take half a second to load, so what needs them is imported on first use.
if TYPE_CHECKING:
    from remit.workspace.lsp.document import Document
    from remit.workspace.lsp.server import Server


class LanguageServers:
    """Every failure is a ToolError. `seconds` is the most that one call may take, with a server's start.

    `open_sandbox` makes a new sandbox on the worktree at `root`, which also shows the given paths.
    """

    def __init__(
        self,
        open_sandbox: Callable[[tuple[Path, ...]], Sandbox],
        files: Files,
        root: Path,
        settings: Mapping[Any, LanguageServer],
        *,
        seconds: float = 120,
    ) -> None:
        self._open_sandbox = open_sandbox
        self._files = files
        self._root = root.resolve()
        self._settings = settings
        self._seconds = seconds
        self._running: dict[str, Server] = {}
        self._sandboxes: dict[str, Sandbox] = {}
        """Kept across restarts, because a new sandbox may have to copy `node_modules`."""
        self._lock = asyncio.Lock()

    async def definition(self, path: str, symbol: str) -> str:
        from remit.workspace.lsp.navigation import definition
        from remit.workspace.lsp.symbols import Symbol

        wanted = Symbol.parse(symbol)
        async with self._session(path) as (server, document):
            return await definition(server, document, wanted)

    async def references(self, path: str, symbol: str) -> str:
        from remit.workspace.lsp.navigation import references
        from remit.workspace.lsp.symbols import Symbol

        wanted = Symbol.parse(symbol)
        async with self._session(path) as (server, document):
            return await references(server, document, wanted)

    async def rename(self, path: str, symbol: str, new_name: str, guard: Guard) -> str:
        from remit.workspace.lsp.rename import rename
        from remit.workspace.lsp.symbols import Symbol

        wanted = Symbol.parse(symbol)
        async with self._session(path) as (server, document):
            return await rename(server, document, wanted, new_name, self._files, guard)

    async def diagnostics(self, path: str) -> str:
        from remit.workspace.lsp.diagnostics import diagnostics

        async with self._session(path) as (server, document):
            return await diagnostics(server, document)

    async def close(self) -> None:
        """Stops every server. A later call starts the one that it needs."""
        await asyncio.gather(*map(self._stop, list(self._running)))

    @asynccontextmanager
    async def _session(self, path: str) -> AsyncIterator[tuple["Server", "Document"]]:
        from remit.workspace.lsp.connection import RequestRefused, ServerFailed
        from remit.workspace.lsp.document import Document

        async with self._lock:
            document = Document(*self._files.text(path))
            language = language_of(document.path)
            try:
                async with asyncio.timeout(self._seconds):
                    yield await self._server(language), document
            except RequestRefused as error:
                raise ToolError(f"the {language.name} language server refused: {error}") from None
            except (ServerFailed, TimeoutError) as error:
                await self._stop(language.key)
                cause = str(error) or f"did not answer in {self._seconds:g} s"
                raise ToolError(
                    f"the {language.name} language server {cause}. The next call starts a new one; grep also works."
                ) from None

    async def _server(self, language: Language) -> "Server":
        from remit.workspace.lsp.connection import RequestRefused, ServerFailed
        from remit.workspace.lsp.server import Server

        snapshot = await asyncio.to_thread(take_snapshot, self._root, language)
        if (server := self._running.get(language.key)) and server.sync(snapshot):
            return server
        await self._stop(language.key)
        configured = self._settings.get(language.key)
        script, shown = launch(language, configured.command if configured else None)
        if language.key not in self._sandboxes:
            self._sandboxes[language.key] = self._open_sandbox(shown)
        self._running[language.key] = server = Server(language, self._sandboxes[language.key], self._files, snapshot)
        try:
            await server.start(script)
        except BaseException as error:
            await self._stop(language.key)
            if not isinstance(error, ServerFailed | RequestRefused | RemitError):
                raise
            cause = error if isinstance(error, ServerFailed) else f"did not start ({error})"
            setting = f"lsp.{language.key}.command in Remit's settings"
            fix = f"correct {setting}" if configured else f"install it with: {language.install}; or set {setting}"
            raise ToolError(
                f"the {language.name} language server {cause}.\nUse grep for now. The user can {fix}."
            ) from None
        return server

    async def _stop(self, key: str) -> None:
        if server := self._running.pop(key, None):
            await server.connection.close()
