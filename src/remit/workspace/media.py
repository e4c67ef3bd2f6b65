"""Tells images and videos by their first bytes."""

import re

_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF.{4}WEBP",
    "video/webm": rb"\x1a\x45\xdf\xa3.{0,40}\x42\x82\x84webm",
    "video/mp4": rb".{4}ftyp(isom|iso[2-6]|mp4[12]|avc1)",
}


def type_of(data: bytes) -> str:
    """The media type, or "" for any other file."""
    return next((name for name, signature in _SIGNATURES.items() if re.match(signature, data, re.DOTALL)), "")
