"""Renames a symbol. The server runs the project's code, so each edit that it proposes is checked."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from lsprotocol import types

from remit.domain.errors import ToolError
from remit.domain.wording import counted, listed, printable
from remit.workspace.files.operations import Files, Guard
from remit.workspace.lsp.document import Document
from remit.workspace.lsp.server import Server
from remit.workspace.lsp.symbols import NAME, Binding, Symbol, locate

_MAX_LISTED = 100
_MAX_EDIT = 1000


async def rename(server: Server, document: Document, symbol: Symbol, new_name: str, files: Files, guard: Guard) -> str:
    old_name = symbol.name
    if not re.fullmatch(NAME, new_name) or new_name in server.language.keywords:
        raise ToolError(f"new_name {new_name[:100]!r} is not a valid name. Give one identifier, without its owner.")
    if new_name == old_name:
        raise ToolError("new_name is the name that it already has.")
    mentions = await server.open_files_mentioning(old_name)
    binding = await locate(server, document, symbol)
    params = types.RenameParams(server.identify(document), document.position(binding.offsets[0]), new_name)
    edits = _by_file(server, files, await server.connection.request(types.TEXT_DOCUMENT_RENAME, params))
    # ty would rename the uses of `print`, or of a module, and leave them with nothing to refer to.
    if not (edits and (_edits_a_definition(server, binding, edits) or _is_alias(document, old_name))):
        raise ToolError(f"the language server cannot rename {old_name}. It may belong to a library, or be a module.")
    files.rewrite({path: partial(_apply, path, edits[path], old_name) for path in edits}, new_name, guard)

    total = counted(sum(map(len, edits.values())), "place")
    report = f"Renamed {old_name} to {new_name} in {total} in {counted(len(edits), 'file')}: "
    report += listed(sorted(edits), _MAX_LISTED)
    if left := list(_remaining_mentions(files, mentions, old_name)):
        report += f"\n{old_name} is still written at {listed(left, 20)}. Check for comments, strings or untyped uses."
    return report


def _edits_a_definition(server: Server, binding: Binding, edits: dict[str, list[types.TextEdit]]) -> bool:
    return any(
        edit.range.start <= definition.range.end and definition.range.start <= edit.range.end
        for definition in binding.definitions
        for document in server.documents([server.path(definition.uri)])
        for edit in edits.get(document.path, ())
    )


def _is_alias(document: Document, name: str) -> bool:
    """Whether the name is an import alias, whose definition has a different name."""
    name = re.escape(name)
    return bool(re.search(rf"\bas {name}(?![\w$])|\bimport (type )?{name}( from\b|, [{{*])", document.text))


def _by_file(server: Server, files: Files, answer: types.WorkspaceEdit | None) -> dict[str, list[types.TextEdit]]:
    edits: defaultdict[str, list[types.TextEdit]] = defaultdict(list)
    outside = []
    for uri, proposed in _proposals(answer) if answer else ():
        path = server.path(uri)
        try:
            real = files.text(path)[0]
        except ToolError:
            real = None
        if real is None or real not in server.snapshot.sources:
            outside.append(printable(path)[:200])
        elif proposed:
            # A file and a link to it get the same edits.
            edits[real] += [edit for edit in proposed if edit not in edits[real]]
    if outside:
        raise ToolError(
            f"No file was changed: the rename reaches {listed(outside)}, outside the project's own source files."
        )
    return edits


def _proposals(answer: types.WorkspaceEdit) -> Iterator[tuple[str, list[types.TextEdit]]]:
    if not answer.document_changes:
        yield from ((uri, list(edits)) for uri, edits in (answer.changes or {}).items())
    for change in answer.document_changes or ():
        if not isinstance(change, types.TextDocumentEdit):
            raise ToolError("No file was changed: the rename would create, move or delete files. Do it by hand.")
        plain = [edit for edit in change.edits if not isinstance(edit, types.SnippetTextEdit)]
        if len(plain) < len(change.edits):
            raise ToolError("No file was changed: the language server sent a template, not text. Do it by hand.")
        yield change.text_document.uri, [types.TextEdit(edit.range, edit.new_text) for edit in plain]


def _apply(path: str, edits: list[types.TextEdit], old_name: str, text: str) -> str:
    document = Document(path, text)
    pieces, done = [], 0
    for edit in sorted(edits, key=lambda edit: (edit.range.start, edit.range.end)):
        start, end = document.offset(edit.range.start), document.offset(edit.range.end)
        # Some servers send only the letters that differ, so the name need only touch the edit.
        touched = text[max(start - len(old_name), 0) : end + len(old_name)]
        is_small = max(end - start, len(edit.new_text)) <= _MAX_EDIT
        if not (done <= start <= end and old_name in touched and is_small and edit.new_text.isprintable()):
            raise ToolError(f"{path}: the language server's edit at line {edit.range.start.line + 1} is not a rename.")
        pieces += [text[done:start], edit.new_text]
        done = end
    return "".join([*pieces, text[done:]])


def _remaining_mentions(files: Files, paths: list[str], name: str) -> Iterator[str]:
    for path in paths:
        try:
            document = Document(*files.text(path))
        except ToolError:
            yield path
            continue
        lines = dict.fromkeys(document.line_and_column(offset)[0] for offset in document.occurrences(name))
        yield from (f"{path}:{line}" for line in lines)
