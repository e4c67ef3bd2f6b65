"""Finds the lines of a private key's body, whatever stands between them: a diff's marks, quotes or line numbers.

Only base64 is ever matched, so code cannot be hidden from a reader by putting it between a key's first and last line.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile

from remit.domain.randomness import is_mixed, is_placeholder, is_random

Span = tuple[int, int]

_HEADERS = (
    re.compile(r"BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?[ -]{0,6}"),
    re.compile(r"Private-Lines: \d+"),  # PuTTY's
)
_START = r"(?<![A-Za-z0-9+/])"
_NEXT_LINE = re.compile(rf"(?s)(?:(?!----).){{0,160}}?{_START}([A-Za-z0-9+/]{{24,}}+={{0,2}})")
_FULL_LINE = re.compile(rf"{_START}[A-Za-z0-9+/]{{64,77}}+(?![A-Za-z0-9+/=])")
_GAP = re.compile(r"[^A-Za-z]{1,40}")
_FOOTER = re.compile(r"(?s)([^(]{0,100}?)-{4,} ?END ([A-Z0-9 ]{1,40})")
_PRIVATE_FOOTER = re.compile(r"END [A-Z0-9 ]{0,20}PRIVATE KEY")
_SHORT_LINE = re.compile(r"[A-Za-z0-9/=][A-Za-z0-9+/=]*")
_PUBLIC_HEADER = re.compile(r"BEGIN (?![A-Z0-9 ]*PRIVATE)[A-Z0-9 ]+-{4}[^A-Za-z]*$")
_SHORTEST_BODY = 60


def private_keys(text: str) -> Iterator[list[Span]]:
    """Yields the body of each key that has its first line."""
    for header in _HEADERS:
        at = 0
        while found := header.search(text, at):
            lines, at = list[Span](), found.end()
            while line := _NEXT_LINE.match(text, at):
                if (is_mixed(line[1]) and is_random(line[1][:200])) or len(line[1]) >= _SHORTEST_BODY:
                    lines.append(_without_diff_mark(text, line.span(1)))
                elif not text.endswith(",", 0, line.start(1)):  # After a comma comes an encrypted key's salt.
                    break
                at = line.end()
            rest = _while_random(_SHORT_LINE.finditer(text, at, at + 30)) if len(text) - at < 30 else []
            if lines := lines + (rest or (_last_lines(text, at) if lines else [])):
                yield lines


def is_whole_key(body: str) -> bool:
    """Documentation shows only the start of a key, or filler."""
    return len(body) >= _SHORTEST_BODY and not is_placeholder(body[:2000])


def loose_key_lines(text: str) -> Iterator[Span]:
    """Yields what may be part of a key whose first line was clipped, or lies outside a diff's hunk."""
    for footer in _PRIVATE_FOOTER.finditer(text):
        yield from _lines_before(text, footer.start())
    block: list[Span] = []
    for line in _FULL_LINE.finditer(text):
        if block and not _GAP.fullmatch(text, block[-1][1], line.start()):
            yield from _if_private(text, block)
            block = []
        if is_mixed(line[0]):
            block.append(_without_diff_mark(text, line.span()))
    if block:
        yield from _if_private(text, block)


def _if_private(text: str, block: list[Span]) -> list[Span]:
    start, end = block[0][0], block[-1][1]
    if footer := _FOOTER.match(text, end):
        is_private, after = "PRIVATE" in footer[2], _last_lines(text, end)
    else:
        is_public = _PUBLIC_HEADER.search(text[max(0, start - 100) : start])
        is_private = len(block) > 1 and not is_public and is_random(text[start : block[1][1]])
        after = _while_random(_SHORT_LINE.finditer(text, end, end + 100))
    return [*_lines_before(text, start), *block, *after] if is_private else []


def _lines_before(text: str, at: int) -> list[Span]:
    """What is left of a line after a cut that nothing marks."""
    return _while_random(reversed(list(_SHORT_LINE.finditer(text, max(0, at - 200), at))))


def _while_random(words: Iterable[re.Match[str]]) -> list[Span]:
    long = (word for word in words if len(word[0]) >= 8)
    return [word.span() for word in takewhile(lambda word: is_mixed(word[0]) and _is_dense(word[0]), long)]


def _is_dense(word: str) -> bool:
    """Whether it may be base64. A short piece can look like words by chance, but then it seldom lacks a digit."""
    return is_random(word) or not word.replace("/", "").isalpha()


def _last_lines(text: str, at: int) -> list[Span]:
    """The short line that ends a body, and PGP's checksum."""
    footer = _FOOTER.match(text, at)
    words = _SHORT_LINE.finditer(text, *footer.span(1)) if footer else ()
    lines = [word.span() for word in words if not word[0].isdigit()]
    return lines if len(lines) <= 2 else []


def _without_diff_mark(text: str, span: Span) -> Span:
    return span[0] + (text[span[0]] == "+"), span[1]
