"""Decodes a file for editing, so that encoding it again gives the same bytes."""

import re
from dataclasses import dataclass

from remit.domain.errors import ToolError
from remit.settings.text import detect_codec

REPLACEMENT = "\ufffd"
_INVALID = re.compile("[\0\ud800-\udfff]")
_BINARY_PROBE = 8000  # As far as git looks for a NUL.


@dataclass(frozen=True)
class Encoding:
    codec: str = "utf_8"
    bom: bytes = b""
    known: bool = True
    """If False, the codec only finds the boundaries between characters, and only ASCII may be added."""

    def decode(self, data: bytes) -> str:
        return data.removeprefix(self.bom).decode(self.codec, "surrogateescape")

    def encode(self, text: str) -> bytes:
        return self.bom + text.encode(self.codec, "surrogateescape")

    def check(self, text: str, path: str) -> None:
        """Raises if the file cannot hold a model's text."""
        try:
            text.encode(self.codec if self.known else "ascii")
        except UnicodeEncodeError as error:
            char = text[error.start]
            if _INVALID.match(char):
                raise ToolError(f"The text contains {char!a}, half of a character. Send valid Unicode.") from None
            raise ToolError(
                f"{path} is in {self}, which cannot hold {char!r} (U+{ord(char):04X}). Nothing was written. "
                "Use an escape or another character, or convert the file with iconv if the task calls for it."
            ) from None

    def __str__(self) -> str:
        return self.codec.upper().replace("_", "-") if self.known else "an unknown encoding"


def encoding_of(data: bytes) -> Encoding | None:
    """An encoding that gives back exactly these bytes, or None for a binary file."""
    codec = detect_codec(data)
    if codec in ("utf_16", "utf_32"):
        codec += "_le" if data.startswith(b"\xff") else "_be"
    elif b"\0" in data[:_BINARY_PROBE]:
        return None
    elif codec == "cp1252" and not re.search(rb"[\x80-\x9f]", data):
        codec = "latin_1"  # The file may be either, so add only what both can hold.
    bom = "\ufeff".encode(codec or "ascii", "ignore")
    # GBK, Big5 and Shift JIS all end characters with bytes that look like ASCII. GB18030 keeps such pairs whole.
    encoding = Encoding(codec or "gb18030", bom if data.startswith(bom) else b"", known=bool(codec))
    try:
        return encoding if encoding.encode(encoding.decode(data)) == data else None
    except UnicodeError:
        return None


def replace_invalid(text: str) -> str:
    """The text as a model sees it: the same length, with U+FFFD for each stray byte or NUL."""
    return _INVALID.sub(REPLACEMENT, text)
