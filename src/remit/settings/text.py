"""Turns bytes into text, and reads and checks the text of a task."""

import math
import re
import sys
from pathlib import Path

from remit.domain.errors import RemitError

MAX_TASK_BYTES = 1024 * 1024

_GIVE_A_TASK = 'Say what to do, as in: remit run "Fix the rounding of the cart\'s total"'
# In order of preference. Much Western text is also valid GBK, but little of it is valid GB2312, GBK's core.
_CODECS = ["utf_8", "utf_16", "utf_32", "gb2312", "cp1252", "gbk", "gb18030"]
# Remit does not read these, but they also decode as GBK, and must not be taken for it.
_GBK_LOOKALIKES = ["cp932", "big5"]
_MAX_CHAOS = 0.6


def detect_codec(data: bytes) -> str | None:
    """The codec that the data was saved in, or None if it looks like none of those that Remit reads."""
    from charset_normalizer import from_bytes  # Slow to import.

    matches = from_bytes(
        data,
        cp_isolation=_CODECS + _GBK_LOOKALIKES,
        steps=1,
        chunk_size=16 * 1024,
        threshold=math.inf,  # Valid Unicode is right, however odd it looks.
        language_threshold=math.inf,  # The English of source code says nothing about its other characters.
        preemptive_behaviour=False,
    )
    chaos = {codec: match.chaos for match in matches for codec in match.could_be_from_charset}
    plausible = [
        codec for codec in _CODECS if codec in chaos and (codec.startswith("utf") or chaos[codec] < _MAX_CHAOS)
    ]
    best = min(plausible, key=lambda codec: 0 if codec.startswith("utf") else chaos[codec], default=None)
    if best == "gb2312":
        return "gbk"
    if best in ("gbk", "gb18030") and any(chaos.get(codec, math.inf) < chaos[best] for codec in _GBK_LOOKALIKES):
        best = None
    # The library rules UTF-8 out for one stray byte, and any other codec would garble the rest of such a file.
    valid = data.decode(errors="ignore")
    stray_bytes = len(data) - len(valid.encode())
    is_damaged_utf_8 = 0 < stray_bytes <= len(valid) - len(valid.encode("ascii", "ignore"))
    return "utf_8" if is_damaged_utf_8 and best not in ("utf_16", "utf_32") else best


def decode(data: bytes, source: str) -> str:
    """The text of a file that a person saved, with its line ends unchanged and no byte-order mark."""
    text = data.decode(detect_codec(data) or "utf_8", "surrogateescape")
    if not (invalid := re.search("\0", text) or re.search("[\udc80-\udcff]", text)):
        return text.lstrip("\ufeff")
    line = text.count("\n", 0, invalid.start()) + 1
    cause = (
        "a NUL byte, so this is a binary file, or UTF-16 that is cut short or has no byte-order mark"
        if invalid[0] == "\0"
        else f"the byte 0x{ord(invalid[0]) & 0xFF:02X} is not UTF-8 text"
    )
    raise RemitError(f"{source}, line {line}: {cause}.\nSave the file as UTF-8.")


def read_task(path: Path) -> str:
    """The task in a file, or on standard input if the path is "-"."""
    piped = str(path) == "-"
    source = "standard input" if piped else str(path)
    if piped and sys.stdin is None:
        raise RemitError("standard input is closed.\nPipe the task in, or name a file with --file.")
    try:
        if piped:
            data = sys.stdin.buffer.read(MAX_TASK_BYTES + 1)
        else:
            with path.open("rb") as file:
                data = file.read(MAX_TASK_BYTES + 1)
    except IsADirectoryError:
        raise RemitError(f"{source} is a folder.\nName the text file that holds the task.") from None
    except OSError as error:
        raise RemitError(
            f"cannot read the task from {source}: {error.strerror}.\nCheck the path given to --file."
        ) from None
    if len(data) > MAX_TASK_BYTES:
        raise _too_large(f"the task in {source}")
    text = decode(data, source)
    if _is_blank(text):
        raise RemitError(f"the task in {source} is empty.\n{_GIVE_A_TASK}")
    return check_task(text)


def check_task(text: str) -> str:
    """Returns the task unchanged, or raises if it is empty, too large or not valid text."""
    if len(text.encode(errors="replace")) > MAX_TASK_BYTES:
        raise _too_large("the task")
    if _is_blank(text):
        raise RemitError(f"the task is empty.\n{_GIVE_A_TASK}")
    if "\0" in text:
        raise RemitError("the task contains a NUL character.\nRemove it, and give the task as plain text.")
    # Python passes the bytes of an argument that it could not decode as lone surrogates.
    if re.search("[\ud800-\udfff]", text):
        raise RemitError(
            "the task contains bytes that are not UTF-8 text.\n"
            "Set the terminal to UTF-8, or save the task in a file and pass --file."
        )
    return text


def _is_blank(text: str) -> bool:
    return not re.search(r"[^\s\u200b-\u200f\u2060\ufeff]", text)


def _too_large(task: str) -> RemitError:
    return RemitError(f"{task} is over 1 MB.\nPut logs and data in a file in the repository, and name it in the task.")
