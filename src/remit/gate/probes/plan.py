"""Chooses the probes for a change, and the order in which they run."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from typing import TypeVar, get_args

from remit.domain.wording import counted
from remit.gate.probes.edits import Edit, renames
from remit.git.hunks import Hunk, hunks, without
from remit.git.trees import Trees
from remit.projects.syntax import read_source, syntax_errors
from remit.projects.syntax.files import is_generated, is_product_path
from remit.projects.syntax.source import Mutation, MutationKind, Source, Token
from remit.projects.tree import encode

T = TypeVar("T")

_MAX_BYTES = 500_000
_PER_LINE = 3
_VERSION = re.compile(rb"(?i)version\w*\W+(\w+\W+)?v?\d")
_ACTIONS = frozenset({"if", "unless", "raise", "throw", "return", "break", "continue", "exit"})


@dataclass(frozen=True, eq=False)
class Probe:
    path: str
    line: int
    change: str
    content: Callable[[], bytes]
    """Makes the file's content under this probe."""
    covers: range = range(0)
    """The lines that need no more probes if this one goes unnoticed."""
    confirmation: Callable[[], bytes] | None = None
    """Other content, which must go unnoticed too."""


@dataclass(frozen=True)
class Plan:
    probes: Sequence[Probe]
    too_large: Sequence[str]


@dataclass(frozen=True)
class _File:
    path: str
    content: bytes
    old: Source
    new: Source
    edits: Sequence[tuple[Hunk, Edit]]


async def plan(trees: Trees, base: str, tree: str) -> Plan:
    changes = {change.path: change for change in await trees.changes(base, tree) if is_product_path(change.path)}
    by_path = {path: found for path, found in (await hunks(trees, base, tree, context=0)).items() if path in changes}
    files, too_large = [], []
    for path, found in by_path.items():
        content = await asyncio.to_thread(trees.content, changes[path].new) or b""
        before = without(content, found)
        # Adding the mark to a hand-written file does not exempt it.
        if all(is_generated(_text(side)) for side in (content, before) if side):
            continue
        if len(content) > _MAX_BYTES:
            too_large += [path] if read_source(path, _text(content[:200])) else []
        elif file := await asyncio.to_thread(_read, path, before, content, found):
            files.append(file)
    deleted = [trees.content(change.old) or b"" for change in changes.values() if not change.new]
    return Plan(await asyncio.to_thread(_choose, files, deleted), too_large)


def parses(path: str, content: bytes, original: bytes) -> bool:
    return syntax_errors(path, _text(content)) <= syntax_errors(path, _text(original))


def _read(path: str, before: bytes, content: bytes, found: Sequence[Hunk]) -> _File | None:
    new = read_source(path, _text(content), {line + 1 for hunk in found for line in hunk.new})
    if new is None:
        return None
    old = read_source(path, _text(before), {line + 1 for hunk in found for line in hunk.old}) or Source(())
    if _is_same_code(old, new):
        return None
    old_lines, new_lines = _by_line(old.tokens), _by_line(new.tokens)
    edits = [(hunk, Edit(_on(old_lines, hunk.old), _on(new_lines, hunk.new))) for hunk in found]
    return _File(path, content, old, new, edits)


def _choose(files: Sequence[_File], deleted: Sequence[bytes]) -> list[Probe]:
    """One probe from each file in turn, and in a file from each hunk in turn, so that a short budget is spread."""
    names = renames(edit for file in files for _, edit in file.edits)
    removed = {line.strip() for content in deleted for line in content.splitlines()}
    removed |= {line.strip() for file in files for hunk, _ in file.edits for line in hunk.old_lines}
    added = {line for file in files for hunk, _ in file.edits for line in _new_lines(file, hunk).values()}
    moved = removed & added
    return _in_turn(
        _in_turn(list(_probes(file, hunk, edit.renamed(names), moved)) for hunk, edit in file.edits) for file in files
    )


def _probes(file: _File, hunk: Hunk, edit: Edit, moved: set[bytes]) -> Iterator[Probe]:
    texts = _new_lines(file, hunk)
    lines = sorted(line for line in edit.changed_lines if not _VERSION.search(texts[line]))
    if edit.effect in ("addition", "rewrite"):
        lines = [line for line in lines if texts[line] not in moved]
    mutations = list(_mutations(file, lines))
    whole = range(hunk.new.start + 1, hunk.new.stop + 1)
    undo = partial(Probe, file.path, content=partial(without, file.content, [hunk]), covers=whole)
    if edit.effect == "deletion" and _deletes_behaviour(file, hunk, edit, moved):
        yield undo(_code_line_from(file, hunk.new.start + 1), f"{counted(len(hunk.old), 'deleted line')} put back")
    elif edit.effect == "layout" and _regroups(file, hunk):
        yield undo(edit.new[0].line, "the change undone")
    elif lines and edit.effect == "addition" and not edit.spells_out_a_default:
        what = "the added line" if lines[0] == edit.new[-1].line else f"lines {lines[0]}-{edit.new[-1].line}"
        yield undo(lines[0], f"{what} removed", confirmation=_crash_at_early_return(file, edit))
    elif lines and edit.effect == "edit":
        yield undo(lines[0], "the change undone")
    elif lines and edit.effect == "rewrite" and not mutations:
        # No test can notice that a refactoring was undone. They hold it if they notice that its lines are gone.
        yield undo(lines[0], "the change undone", confirmation=partial(_without_lines, file, hunk))
    yield from mutations


def _code_line_from(file: _File, line: int) -> int:
    """The first line of code from this one on, or else the last, so that no caveat names a comment."""
    lines = [token.line for token in file.new.tokens] or [1]
    return next((found for found in lines if found >= line), lines[-1])


def _crash_at_early_return(file: _File, edit: Edit) -> Callable[[], bytes] | None:
    """If tests take an added `if ...: return`, and pass without it too, it is only a shortcut."""
    last = (crash for crash in file.new.crashes if crash.line == edit.new[-1].line and edit.new[0].text == "if")
    return next((partial(_mutated, file.content, crash) for crash in last), None)


def _mutations(file: _File, lines: Sequence[int]) -> Iterator[Probe]:
    """The most telling one of each line, then the next of each."""
    by_line: dict[int, list[Mutation]] = {line: [] for line in lines}
    for mutation in sorted(file.new.mutations, key=lambda mutation: get_args(MutationKind).index(mutation.kind)):
        by_line.get(mutation.line, []).append(mutation)
    for mutation in _in_turn(found[:_PER_LINE] for found in by_line.values()):
        yield Probe(file.path, mutation.line, mutation.description, partial(_mutated, file.content, mutation))


def _deletes_behaviour(file: _File, hunk: Hunk, edit: Edit, moved: set[bytes]) -> bool:
    """Whether it starts with a guard, a jump or a call. A definition that can be deleted was unused."""
    first = edit.old[0]
    if all(hunk.old_lines[token.line - 1 - hunk.old.start].strip() in moved for token in edit.old):
        return False
    names = {token.text for token in edit.old if token.line == first.line and token.role == "name"}
    if names and any(names <= {token.text for token in other.new} for _, other in file.edits):
        return False  # Another hunk has taken its job over.
    is_call = any(mutation.kind == "statement" and mutation.line == first.line for mutation in file.old.mutations)
    return is_call or (first.role == "symbol" and first.text in _ACTIONS)


def _regroups(file: _File, hunk: Hunk) -> bool:
    """Whether its own brackets or indentation matter. It may only have been indented for another hunk."""
    undone = read_source(file.path, _text(without(file.content, [hunk])))
    return undone is not None and not _is_same_code(undone, file.new)


def _without_lines(file: _File, hunk: Hunk) -> bytes:
    lines = file.content.split(b"\n")
    return b"\n".join(lines[: hunk.new.start] + lines[hunk.new.stop :])


def _mutated(content: bytes, mutation: Mutation) -> bytes:
    return encode(mutation.apply(content.decode(errors="surrogateescape")))


def _text(content: bytes) -> str:
    """For a parser, which takes only Unicode. Each byte that is not UTF-8 stays one character."""
    return re.sub("[\udc80-\udcff]", "\ufffd", content.decode(errors="surrogateescape"))


def _is_same_code(old: Source, new: Source) -> bool:
    return [token.text for token in old.tokens] == [token.text for token in new.tokens]


def _new_lines(file: _File, hunk: Hunk) -> dict[int, bytes]:
    lines = file.content.split(b"\n", hunk.new.stop)
    return {line + 1: lines[line].strip() for line in hunk.new}


def _by_line(tokens: Iterable[Token]) -> Mapping[int, list[Token]]:
    lines = defaultdict(list)
    for token in tokens:
        lines[token.line].append(token)
    return lines


def _on(tokens: Mapping[int, list[Token]], lines: range) -> list[Token]:
    return [token for line in lines for token in tokens.get(line + 1, ())]


def _in_turn(groups: Iterable[Sequence[T]]) -> list[T]:
    return [item for turn in zip_longest(*groups) for item in turn if item is not None]
