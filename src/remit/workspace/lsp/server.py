"""One running server, and the files that are open in it."""

import asyncio
import os
import shlex
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

from lsprotocol import types

from remit.domain.errors import ToolError
from remit.projects.ecosystems.base import Language
from remit.sandbox import Sandbox
from remit.workspace.files.operations import Files
from remit.workspace.lsp.connection import Connection
from remit.workspace.lsp.document import Document
from remit.workspace.lsp.snapshot import Snapshot

_MAX_OPENED = 500
_COMMAND_SECONDS = 30
_CAPABILITIES = types.ClientCapabilities(
    workspace=types.WorkspaceClientCapabilities(configuration=True, workspace_folders=True),
    text_document=types.TextDocumentClientCapabilities(
        document_symbol=types.DocumentSymbolClientCapabilities(hierarchical_document_symbol_support=True),
        diagnostic=types.DiagnosticClientCapabilities(),
        publish_diagnostics=types.PublishDiagnosticsClientCapabilities(),
    ),
    experimental={"serverStatusNotification": True},
)


class Server:
    def __init__(self, language: Language, sandbox: Sandbox, files: Files, snapshot: Snapshot) -> None:
        self.language = language
        self.snapshot = snapshot
        self.connection = Connection(sandbox)
        self.capabilities = types.ServerCapabilities()
        self.published: asyncio.Queue[types.PublishDiagnosticsParams] | None = None
        """Set by whoever waits for diagnostics that the server pushes."""
        self._sandbox = sandbox
        self._root = sandbox.layout.root
        self._files = files
        self._documents: dict[str, Document] = {}
        self._version = 0
        self._loaded = asyncio.Event()

    async def start(self, script: str) -> None:
        self._register_handlers()
        await self.connection.open(script)
        root = self._root.as_uri()
        result = await self.connection.request(
            types.INITIALIZE,
            types.InitializeParams(
                capabilities=_CAPABILITIES,
                root_uri=root,
                workspace_folders=[types.WorkspaceFolder(root, self._root.name)],
                initialization_options=dict(self.language.options),
            ),
        )
        self.capabilities = result.capabilities
        self.connection.notify(types.INITIALIZED, types.InitializedParams())
        # Other servers delay a request until the project is loaded. This one would return an empty result.
        if result.server_info and result.server_info.name == "rust-analyzer":
            await self.connection.wait(self._loaded.wait())

    def sync(self, snapshot: Snapshot) -> bool:
        """Sends the server the changed files. Returns False if it must be restarted instead."""
        edited = snapshot.edits_since(self.snapshot)
        if edited is None or not self.connection.alive or len(self._documents) > 2 * _MAX_OPENED:
            return False
        self.snapshot = snapshot
        self.connection.reset_output_budget()
        try:
            for path in {*edited, *(self._documents.keys() - snapshot.sources.keys())}:
                self.open(Document(*self._files.text(path)))
        except ToolError:
            return False
        return True

    def open(self, document: Document, *, resend: bool = False) -> None:
        known = self._documents.get(document.path)
        if known == document and not resend:
            return
        self._documents[document.path] = document
        self._version += 1
        uri, text = self.uri(document.path), document.for_server
        if known:
            identifier = types.VersionedTextDocumentIdentifier(self._version, uri)
            change = types.DidChangeTextDocumentParams(identifier, [types.TextDocumentContentChangeWholeDocument(text)])
            self.connection.notify(types.TEXT_DOCUMENT_DID_CHANGE, change)
        else:
            language = self.language.suffixes.get(PurePosixPath(document.path).suffix, self.language.key)
            item = types.TextDocumentItem(uri, language, self._version, text)
            self.connection.notify(types.TEXT_DOCUMENT_DID_OPEN, types.DidOpenTextDocumentParams(item))

    async def open_files_mentioning(self, name: str) -> list[str]:
        """Opens the files that contain a name, and returns their paths.

        By itself a server skips those that no tsconfig.json includes, and those that are not in UTF-8.
        """
        globs = [f"*{suffix}" for suffix in self.language.suffixes]
        grep = shlex.join(["grep", "--no-index", "--exclude-standard", "--no-color", "-lwFe", name, "--", *globs])
        found = await self._sandbox.run(f"git -c core.quotePath=false {grep}", timeout=_COMMAND_SECONDS, limit=2**19)
        paths = [path for path in found.excerpt.split("\n") if path in self.snapshot.sources]
        for document in self.documents(paths[:_MAX_OPENED]):
            self.open(document)
        return paths

    def documents(self, paths: Iterable[str]) -> Iterable[Document]:
        """The documents for those paths that are text files in the worktree."""
        for path in paths:
            with suppress(ToolError):
                yield self._documents.get(path) or Document(*self._files.text(path))

    async def library_line(self, path: str, line: int) -> str:
        """A line of a library's file, which only the sandbox can see."""
        command = f"sed -n '{line}{{p;q;}}' < {shlex.quote(path)}"
        output = await self._sandbox.run(command, timeout=_COMMAND_SECONDS)
        return output.excerpt if output.exit_code == 0 else ""

    async def definitions(self, document: Document, offset: int) -> list[types.Location]:
        params = types.DefinitionParams(self.identify(document), document.position(offset))
        return _locations(await self.connection.request(types.TEXT_DOCUMENT_DEFINITION, params))

    async def references(self, document: Document, offset: int) -> list[types.Location]:
        params = types.ReferenceParams(types.ReferenceContext(True), self.identify(document), document.position(offset))
        return _locations(await self.connection.request(types.TEXT_DOCUMENT_REFERENCES, params))

    def identify(self, document: Document) -> types.TextDocumentIdentifier:
        self.open(document)
        return types.TextDocumentIdentifier(self.uri(document.path))

    def uri(self, path: str) -> str:
        return (self._root / path).as_uri()

    def path(self, uri: str) -> str:
        """Relative for what lies in the worktree; otherwise absolute, or the URI itself."""
        if not uri.startswith("file:///"):
            return uri
        path = Path(os.path.normpath(unquote(uri.removeprefix("file://"))))
        return str(path.relative_to(self._root) if path.is_relative_to(self._root) else path)

    def _register_handlers(self) -> None:
        """Any other request gets an error, `workspace/applyEdit` among them."""

        def configuration(params: types.ConfigurationParams) -> list[object]:
            return [dict(self.language.options) for _ in params.items]

        def publish(params: types.PublishDiagnosticsParams) -> None:
            if self.published:
                self.published.put_nowait(params)

        on = self.connection.client.feature
        on(types.WORKSPACE_CONFIGURATION)(configuration)
        on(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(publish)
        on("experimental/serverStatus")(lambda status: self._loaded.set() if status.quiescent else None)
        on(types.CLIENT_REGISTER_CAPABILITY)(lambda _: None)


def _locations(answer: Any) -> list[types.Location]:
    return [
        types.Location(item.target_uri, item.target_selection_range) if isinstance(item, types.LocationLink) else item
        for item in ([answer] if isinstance(answer, types.Location) else answer or ())
    ]
