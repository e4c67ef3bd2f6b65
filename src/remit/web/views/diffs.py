"""Splits a patch into files of numbered, highlighted lines."""

import codecs
import re
from functools import lru_cache
from typing import NamedTuple

from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers import get_lexer_for_filename
from pygments.util import ClassNotFound

from remit.domain.diff import FileCount
from remit.domain.secrets import redacted
from remit.domain.wording import printable

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_PATH = re.compile(r' ("?b/.*)$')
_QUOTED = re.compile(r'"((?:[^\\]|\\[abtnvfr"\\]|\\[0-3][0-7]{2})*)"')
_NOTES = ("new ", "old ", "deleted ", "rename ", "Binary ", "GIT bin")
_KINDS = {"+": "added", "-": "removed", " ": "same"}
_MAX_HIGHLIGHTED_LINE = 500  # Some lexers take quadratic time on a minified line.


class Line(NamedTuple):
    kind: str
    old: int | None
    new: int | None
    html: Markup


class File(NamedTuple):
    path: str
    lines: list[Line]
    added: int
    removed: int


@lru_cache(maxsize=16)
def files_in(patch: str) -> list[File]:
    return [_file(*lines) for lines in _sections(patch)]


def counts_in(patch: str) -> tuple[FileCount, ...]:
    """For a diff that was stored without git's figures. It must be whole."""
    return tuple(_count(*lines) for lines in _sections(patch))


def _sections(patch: str) -> list[list[str]]:
    parts = re.split(r"^diff --git ", printable(redacted(patch)), flags=re.MULTILINE)[1:]
    return [part.removesuffix("\n").split("\n") for part in parts]


def _count(header: str, *rest: str) -> FileCount:
    start = next((index for index, line in enumerate(rest) if _HUNK.match(line)), len(rest))
    renamed = (line.removeprefix("rename to ") for line in rest[:start] if line.startswith("rename to "))
    path = _unquoted(next(renamed, "")) or _path_in(header)
    marks = [line[:1] for line in rest[start:]]
    return FileCount(path=path, added=marks.count("+"), removed=marks.count("-"))


@lru_cache(maxsize=256)  # From one live diff to the next, most files stay the same.
def _file(header: str, *rest: str) -> File:
    count = _count(header, *rest)
    path = count.path
    start = next((index for index, line in enumerate(rest) if _HUNK.match(line)), len(rest))
    lines = [Line("note", None, None, escape(line)) for line in rest[:start] if line.startswith(_NOTES)]
    body = rest[start:]
    old = new = 0
    code = [line[1:] if line[:1] in _KINDS else "" for line in body]
    for line, html in zip(body, _highlighted(path, code), strict=True):
        if kind := _KINDS.get(line[:1]):
            lines.append(Line(kind, None if kind == "added" else old, None if kind == "removed" else new, html))
            old, new = old + (kind != "added"), new + (kind != "removed")
        else:
            lines.append(Line("note", None, None, escape(line)))
            if hunk := _HUNK.match(line):
                old, new = int(hunk[1]), int(hunk[2])
    return File(path, lines, count.added, count.removed)


def _path_in(header: str) -> str:
    """A name may itself hold " b/", so a header with two equal halves is split in the middle."""
    half = header[2 : len(header) // 2]
    if header == f"a/{half} b/{half}":
        return half
    return _unquoted(found[1])[2:] if (found := _PATH.search(header)) else header


def _unquoted(name: str) -> str:
    if not (quoted := _QUOTED.fullmatch(name)):
        return name
    return printable(codecs.escape_decode(quoted[1].encode())[0].decode(errors="replace"))


def _highlighted(path: str, code: list[str]) -> list[Markup]:
    plain = [escape(line) for line in code]
    if not code or max(map(len, code)) > _MAX_HIGHLIGHTED_LINE:
        return plain
    try:
        lexer = get_lexer_for_filename(path, stripnl=False)
    except ClassNotFound:
        return plain
    html = highlight("\n".join(code) + "\n", lexer, HtmlFormatter(nowrap=True, classprefix="t-")).split("\n")[:-1]
    return list(map(Markup, html)) if len(html) == len(code) else plain
