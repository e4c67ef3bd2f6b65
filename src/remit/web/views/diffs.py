"""Splits a patch into files of numbered, highlighted lines."""

import re
from functools import lru_cache
from typing import NamedTuple

from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers import get_lexer_for_filename
from pygments.util import ClassNotFound

from remit.domain.secrets import redacted
from remit.domain.wording import printable

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_PATH = re.compile(r' "?b/(.*?)"?$')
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

    @property
    def added(self) -> int:
        return sum(line.kind == "added" for line in self.lines)

    @property
    def removed(self) -> int:
        return sum(line.kind == "removed" for line in self.lines)


@lru_cache(maxsize=16)
def files_in(patch: str) -> list[File]:
    parts = re.split(r"^diff --git ", printable(redacted(patch)), flags=re.MULTILINE)[1:]
    return [_file(*part.removesuffix("\n").split("\n")) for part in parts]


def _file(header: str, *rest: str) -> File:
    path = _path_in(header)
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
    return File(path, lines)


def _path_in(header: str) -> str:
    """A name may itself hold " b/", so a header with two equal halves is split in the middle."""
    half = header[2 : len(header) // 2]
    if header == f"a/{half} b/{half}":
        return half
    return found[1] if (found := _PATH.search(header)) else header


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
