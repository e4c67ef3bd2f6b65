"""A file's text, and conversions between offsets and LSP positions."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property

from lsprotocol.types import Position

from remit.workspace.files.encoding import replace_invalid


@dataclass(frozen=True)
class Document:
    path: str
    text: str

    @property
    def for_server(self) -> str:
        """Valid Unicode of the same length, without the line ends that servers disagree on."""
        return re.sub("\r(?!\n)", "\n", re.sub("[\u2028\u2029]", " ", replace_invalid(self.text)))

    def occurrences(self, name: str) -> list[int]:
        return [found.start() for found in re.finditer(rf"(?<![\w$]){re.escape(name)}(?![\w$])", self.text)]

    def position(self, offset: int) -> Position:
        line = bisect_right(self._starts, offset) - 1
        return Position(line, len(_utf16(self.text[self._starts[line] : offset])) // 2)

    def offset(self, position: Position) -> int:
        """As the protocol asks, a position past the end of its line stands for that end."""
        if position.line >= len(self._starts) - 1:
            return len(self.text)
        start = self._starts[position.line]
        line = self.text[start : self._starts[position.line + 1]].rstrip("\r\n")
        return start + len(_utf16(line)[: 2 * position.character].decode("utf-16-le", "ignore"))

    def line_and_column(self, offset: int) -> tuple[int, int]:
        """From 1, and by LF alone, as the file tools count."""
        return self.text.count("\n", 0, offset) + 1, offset - self.text.rfind("\n", 0, offset)

    def line_at(self, offset: int) -> str:
        line = bisect_right(self._starts, offset) - 1
        return self.text[self._starts[line] : self._starts[line + 1]]

    @cached_property
    def _starts(self) -> list[int]:
        """The offset of each line, plus one past the end of the text."""
        return [0, *(found.end() for found in re.finditer("\r\n|\r|\n", self.text)), len(self.text) + 1]


def _utf16(text: str) -> bytes:
    return replace_invalid(text).encode("utf-16-le")
