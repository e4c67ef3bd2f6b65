"""Resolves a name, as a model gives it, to one position in a file.

The server tells code from comments and strings, and one `total` from another: nothing here parses a language.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from lsprotocol import types

from remit.domain.errors import ToolError
from remit.domain.wording import counted, headline, listed, printable
from remit.workspace.lsp.connection import RequestRefused
from remit.workspace.lsp.document import Document
from remit.workspace.lsp.server import Server

NAME = r"#?(?!\d)[\w$]{1,200}"
_SYMBOL = re.compile(rf"((?:{NAME}(?:\.|::))*)({NAME})(?:\(\))?(?::(\d{{1,9}})(?::(\d{{1,9}}))?)?")
_MAX_LISTED = 12


@dataclass(frozen=True)
class Symbol:
    owners: tuple[str, ...]
    name: str
    line: int | None
    column: int | None

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (found := _SYMBOL.fullmatch(text.strip())):
            raise ToolError(f"symbol {text[:100]!r} is not a name. Give one such as Cart, Cart.total or total:12.")
        line, column = (int(number) if number else None for number in found.group(3, 4))
        return cls(tuple(re.findall(NAME, found[1])), found[2], line, column)


@dataclass(frozen=True)
class Binding:
    """The occurrences of a name in a file that share a definition."""

    offsets: list[int]
    definitions: list[types.Location]


async def locate(server: Server, document: Document, symbol: Symbol) -> Binding:
    offsets = _candidates(document, symbol)
    bindings = await _bindings(server, document, offsets)
    if not bindings:
        raise ToolError(
            f"the language server knows no {symbol.name} in {document.path}. It is on {_lines(document, offsets)}, "
            "but in a comment or a string, or undefined, or on a value of unknown type. "
            "Name the file that defines it, or use grep."
        )
    matching = await _owned_by(server, document, symbol, bindings) if symbol.owners else bindings
    if len(matching) == 1:
        return matching[0]
    problem = (
        f"{symbol.name} stands for {counted(len(matching), 'thing')} in {document.path}"
        if matching
        else f"no {symbol.name} in {document.path} belongs to {'.'.join(symbol.owners)}"
    )
    choices = [_choice(document, symbol.name, binding.offsets[0]) for binding in matching or bindings]
    raise ToolError("\n".join([f"{problem}. Give one of these as symbol:", *choices[:_MAX_LISTED]]))


def _candidates(document: Document, symbol: Symbol) -> list[int]:
    offsets = document.occurrences(symbol.name)
    if not offsets:
        raise ToolError(f"{symbol.name} does not occur in {document.path}. Find a file that has it with grep.")
    if symbol.line is None:
        return offsets
    places = {offset: document.line_and_column(offset) for offset in offsets}
    if wanted := [
        at for at, (line, column) in places.items() if line == symbol.line and symbol.column in (None, column)
    ]:
        return wanted
    raise ToolError(f"{symbol.name} is not at that place in {document.path}. It is on {_lines(document, offsets)}.")


async def _bindings(server: Server, document: Document, offsets: list[int]) -> list[Binding]:
    bindings: list[Binding] = []
    left = list(offsets)
    while left:
        first, definitions, same = left.pop(0), [], set()
        with suppress(RequestRefused):  # some servers' way to say that no name is there
            definitions = await server.definitions(document, first)
            if definitions and left:
                uses = await server.references(document, first)
                same = {document.offset(use.range.start) for use in uses if server.path(use.uri) == document.path}
        if not definitions:
            continue
        covered = [first, *(offset for offset in left if offset in same)]
        left = [offset for offset in left if offset not in same]
        if known := next((binding for binding in bindings if binding.definitions == definitions), None):
            known.offsets.extend(covered)
        else:
            bindings.append(Binding(covered, definitions))
    return bindings


async def _owned_by(server: Server, document: Document, symbol: Symbol, bindings: list[Binding]) -> list[Binding]:
    """The bindings that belong to the symbol's owner, by the strongest evidence that any of them has."""
    owner = symbol.owners[-1]
    members, written_after, attributes, within = [], [], [], []
    for binding in bindings:
        before = [document.text[max(offset - 210, 0) : offset] for offset in binding.offsets]
        if any(re.search(rf"(?<![\w$]){re.escape(owner)}(\.|::)\Z", text) for text in before):
            written_after.append(binding)
        for definition in binding.definitions[:_MAX_LISTED]:
            path, at = server.path(definition.uri), definition.range.start
            enclosing = list(_enclosing(await _outline(server, path), at))
            if enclosing and enclosing[-1].selection_range.start == at and _any_named(owner, enclosing[-2:]):
                members.append(binding)
            elif _any_named(owner, enclosing) and any(text.endswith(".") for text in before):
                attributes.append(binding)  # `self.total = 0` is in no outline
            elif _any_named(owner, enclosing) or owner in re.findall(NAME, path):
                within.append(binding)
    best = members or written_after or attributes or within
    return [binding for binding in bindings if binding in best]


async def _outline(server: Server, path: str) -> Sequence[object]:
    for document in server.documents([path]):
        params = types.DocumentSymbolParams(server.identify(document))
        return await server.connection.request(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, params) or ()
    return ()


def _enclosing(outline: Sequence[object], at: types.Position) -> Iterator[types.DocumentSymbol]:
    """The entries that contain a position, outermost first."""
    for entry in outline:
        if isinstance(entry, types.SymbolInformation):
            name = f"{entry.container_name or ''} {entry.name}"
            entry = types.DocumentSymbol(name, entry.kind, entry.location.range, entry.location.range)
        if isinstance(entry, types.DocumentSymbol) and entry.range.start <= at <= entry.range.end:
            yield entry
            yield from _enclosing(entry.children or (), at)


def _any_named(owner: str, entries: list[types.DocumentSymbol]) -> bool:
    """An outline may say `Cart`, `impl Cart` or `(*Cart).Total`."""
    return any(owner in re.findall(NAME, entry.name) for entry in entries)


def _choice(document: Document, name: str, offset: int) -> str:
    line, column = document.line_and_column(offset)
    text = document.line_at(offset)
    place = f"{line}:{column}" if len(Document("", text).occurrences(name)) > 1 else line
    return f"{name}:{place}  {headline(printable(text), 120)}"


def _lines(document: Document, offsets: list[int]) -> str:
    lines = list(dict.fromkeys(str(document.line_and_column(offset)[0]) for offset in offsets))
    return f"line{'s' if len(lines) > 1 else ''} {listed(lines)}"
