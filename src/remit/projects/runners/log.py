"""Reads text that untrusted code wrote, in bounded memory."""

import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path

_BLOCK = 1 << 20
_LARGEST = 128 << 20
_LONGEST_LINE = 1000
_ESCAPE = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")


def blocks(path: Path) -> Iterator[str]:
    """The file in runs of whole lines, without colours. Nothing, unless it is a plain file."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return
    try:
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            return
        unfinished = b""
        for _ in range(_LARGEST // _BLOCK):
            if not (block := os.read(descriptor, _BLOCK)):
                break
            whole, _newline, rest = (unfinished + block).rpartition(b"\n")
            unfinished = rest[: _LONGEST_LINE * 16]
            yield _plain(whole)
        yield _plain(unfinished)
    finally:
        os.close(descriptor)


def lines(path: Path) -> Iterator[str]:
    """The lines that are not empty, each cut to a length that keeps matching cheap."""
    for block in blocks(path):
        for line in filter(None, block.split("\n")):
            yield line[:_LONGEST_LINE].rstrip()


def _plain(block: bytes) -> str:
    return _ESCAPE.sub("", block.decode(errors="replace")).replace("\r", "\n")
