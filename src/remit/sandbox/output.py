"""A command's output, kept in bounded memory."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import BinaryIO

OUTPUT_CAP = 64 * 2**20
"""The largest size of a log. Longer output keeps its start, a note, and its last mebibyte."""

_LOG_TAIL = 2**20
_LOG_HEAD = OUTPUT_CAP - _LOG_TAIL - 100  # room for the note

_ESCAPE = re.compile(
    r"""\x1b (?:
      \[ [0-?]* [ -/]* [@-~]                       # colours and cursor moves
    | [\]PX^_] [^\x07\x1b\n]* (?:\x07|\x1b\\)      # titles, links and other strings
    | [ -/]* [0-~]                                 # short escapes
    )""",
    re.VERBOSE,
)
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class Output:
    exit_code: int | None
    """None when the command timed out."""
    excerpt: str
    """Head and tail as plain text, safe for a model or a terminal."""
    clipped: bool
    seconds: float


class Capture:
    def __init__(self, limit: int, log: BinaryIO | None, watch: Callable[[bytes], None] | None = None) -> None:
        self._watch = watch
        self._limit = limit
        self._log = log
        self._window = 8 * limit  # bytes; wide characters and colours shrink on the way to text
        self._head = bytearray()
        self._tail = bytearray()
        self._size = 0

    def add(self, chunk: bytes) -> None:
        if self._watch:
            self._watch(chunk)
        if self._log and self._size < _LOG_HEAD:
            self._log.write(chunk[: _LOG_HEAD - self._size])
        self._size += len(chunk)
        self._head += chunk[: self._window - len(self._head)]
        self._tail += chunk
        del self._tail[: -max(self._window, _LOG_TAIL)]

    def finish(self, exit_code: int | None, seconds: float) -> Output:
        if self._log and (unlogged := self._size - _LOG_HEAD) > 0:
            if unlogged > _LOG_TAIL:
                self._log.write(_omission_note(unlogged - _LOG_TAIL).encode())
            self._log.write(self._tail[-min(unlogged, _LOG_TAIL) :])
        excerpt, clipped = self._excerpt()
        return Output(exit_code, excerpt, clipped, seconds)

    def _excerpt(self) -> tuple[str, bool]:
        if self._size == len(self._tail):
            head = tail = _plain(self._tail)
            if len(head) <= self._limit:
                return head, False
        else:
            head, tail = _plain(self._head), _plain(self._tail[len(self._tail) - self._window :])
        # Test runners sum up at the end, so the tail gets the larger share.
        share = self._limit // 3
        head, tail = head[:share], tail[max(0, len(tail) - 2 * share) :]
        return head + _omission_note(max(0, self._size - len((head + tail).encode()))) + tail, True


def _omission_note(size: int) -> str:
    return f"\n[... {size:,} bytes left out ...]\n"


def without_escapes(text: str) -> str:
    """Remove terminal escape sequences, such as colours."""
    return _ESCAPE.sub("", text)


def _plain(raw: bytearray) -> str:
    text = _CONTROL.sub("", without_escapes(raw.decode(errors="replace")))
    # A lone carriage return would let later text overwrite earlier text on a terminal.
    return text.replace("\r\n", "\n").replace("\r", "\n")
