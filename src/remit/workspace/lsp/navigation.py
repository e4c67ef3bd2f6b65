"""Where a name is defined, and where it is used."""

from collections import Counter

from lsprotocol import types

from remit.domain.wording import counted, headline, listed, printable
from remit.workspace.lsp.document import Document
from remit.workspace.lsp.server import Server
from remit.workspace.lsp.symbols import Symbol, locate

_MAX_DEFINITIONS = 10
_MAX_REFERENCES = 150
_Location = tuple[str, int, int]


async def definition(server: Server, document: Document, symbol: Symbol) -> str:
    found = _sorted_locations(server, (await locate(server, document, symbol)).definitions)
    return "\n".join(await _rows(server, found[:_MAX_DEFINITIONS]))


async def references(server: Server, document: Document, symbol: Symbol) -> str:
    await server.open_files_mentioning(symbol.name)
    binding = await locate(server, document, symbol)
    found = _sorted_locations(server, await server.references(document, binding.offsets[0]))
    files = counted(len({path for path, _, _ in found}), "file")
    rows = [f"{counted(len(found), 'reference')} in {files}, counting the definition:"]
    rows += await _rows(server, found[:_MAX_REFERENCES])
    if rest := Counter(path for path, _, _ in found[_MAX_REFERENCES:]):
        rows.append(
            f"[{rest.total()} more in {listed((f'{_display_path(path)} ({n})' for path, n in rest.items()), 50)}]"
        )
    return "\n".join(rows) if found else f"The language server finds no references to {symbol.name}. Try grep."


def _sorted_locations(server: Server, locations: list[types.Location]) -> list[_Location]:
    """Sorted and without duplicates, with the project's own files first."""
    found = {(server.path(item.uri), item.range.start.line, item.range.start.character) for item in locations}
    return sorted(found, key=lambda location: (location[0] not in server.snapshot.sources, location))


async def _rows(server: Server, found: list[_Location]) -> list[str]:
    rows = []
    for path, line, character in found:
        if document := next(iter(server.documents([path])), None):
            offset = document.offset(types.Position(line, character))
            number, text = document.line_and_column(offset)[0], document.line_at(offset)
        else:
            number, text = line + 1, await server.library_line(path, line + 1)
        rows.append(f"{_display_path(path)}:{number}: {headline(printable(text), 160)}")
    return list(dict.fromkeys(rows))


def _display_path(path: str) -> str:
    return headline(printable(path), 300)
