"""Errors and warnings in one file. Servers report them in one of three ways."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from lsprotocol import types

from remit.domain.wording import counted, headline, printable
from remit.workspace.lsp.connection import ServerFailed
from remit.workspace.lsp.document import Document
from remit.workspace.lsp.server import Server

_ERROR, _WARNING = types.DiagnosticSeverity.Error, types.DiagnosticSeverity.Warning
_TSSERVER = "typescript.tsserverRequest"
_QUIET_SECONDS = 1
_MAX_LISTED = 50


async def diagnostics(server: Server, document: Document) -> str:
    found = [item for item in await _fetch(server, document) if item.severity in (None, _ERROR, _WARNING)]
    found.sort(key=lambda item: (item.severity == _WARNING, item.range.start))
    rows = [_row(document, item) for item in found[:_MAX_LISTED]]
    if len(found) > _MAX_LISTED:
        rows.append(f"[And {counted(len(found) - _MAX_LISTED, 'other')}.]")
    return "\n".join(rows) or f"No errors or warnings in {document.path}."


async def _fetch(server: Server, document: Document) -> Sequence[types.Diagnostic]:
    commands = server.capabilities.execute_command_provider
    if commands and _TSSERVER in commands.commands:
        return await _from_tsserver(server, document)
    if not server.capabilities.diagnostic_provider:
        return await _pushed(server, document)
    params = types.DocumentDiagnosticParams(server.identify(document))
    return getattr(await server.connection.request(types.TEXT_DOCUMENT_DIAGNOSTIC, params), "items", ())


async def _from_tsserver(server: Server, document: Document) -> list[types.Diagnostic]:
    """Asks the TypeScript compiler directly. Its language server pushes partial reports, and never marks the last."""
    found = []
    for command in ("syntacticDiagnosticsSync", "semanticDiagnosticsSync"):
        params = types.ExecuteCommandParams(_TSSERVER, [command, {"file": server.identify(document).uri}])
        answer = await server.connection.request(types.WORKSPACE_EXECUTE_COMMAND, params)
        try:
            for item in answer["body"]:
                at = types.Position(item["start"]["line"] - 1, item["start"]["offset"] - 1)
                severity = _ERROR if item["category"] == "error" else _WARNING
                found.append(types.Diagnostic(types.Range(at, at), item["text"], severity, item.get("code")))
        except (LookupError, TypeError, ValueError):
            raise ServerFailed("sent a malformed message") from None
    return found


async def _pushed(server: Server, document: Document) -> Sequence[types.Diagnostic]:
    """Sends the file again, and returns the last report on it before the server goes quiet."""
    published = server.published = asyncio.Queue[types.PublishDiagnosticsParams]()

    async def next_report() -> Sequence[types.Diagnostic]:
        while server.path((report := await server.connection.wait(published.get())).uri) != document.path:
            pass
        return report.diagnostics

    try:
        server.open(document, resend=True)
        found = await next_report()
        with suppress(TimeoutError):
            while True:
                found = await asyncio.wait_for(next_report(), _QUIET_SECONDS)
        return found
    finally:
        server.published = None


def _row(document: Document, item: types.Diagnostic) -> str:
    line, column = document.line_and_column(document.offset(item.range.start))
    # ty follows a message with notes on its own workings.
    message = headline(" ".join(printable(str(item.message)).partition("\ninfo:")[0].split()), 300)
    code = f" [{headline(printable(str(item.code)), 60)}]" if item.code else ""
    return f"{document.path}:{line}:{column}: {'warning' if item.severity == _WARNING else 'error'}: {message}{code}"
