"""The one thing that Remit reads of a `devcontainer.json`: its image."""

import json
import re
from collections.abc import Callable

from remit.domain.errors import RemitError
from remit.settings.text import decode

FILES = (".devcontainer/devcontainer.json", ".devcontainer.json")

# A name in a registry. Podman also takes `dir:PATH` and the like, with which a repository could read the host's files.
_NAME = re.compile(
    r"(?:[a-zA-Z0-9][a-zA-Z0-9.-]*(?::\d+)?/)?[a-z0-9][a-z0-9._/-]*(?::\w[\w.-]*)?(?:@sha256:[0-9a-f]{64})?", re.ASCII
)
_TRANSPORTS = ("dir:", "oci:", "oci-archive:", "docker-archive:", "docker-daemon:", "containers-storage:", "sif:")
# JSON with comments: strings stay, and comments and trailing commas go.
# One that is never closed matches to the end, or else each later opening would search the rest again.
_STRING = r'("(?:[^"\\]|\\.)*"?)'
_COMMENT = re.compile(rf"{_STRING}|//[^\r\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*[\]}}])")
_MAX_BYTES = 200_000


def image_name(text: str) -> str:
    if len(text) > 500 or not _NAME.fullmatch(text) or text.startswith(_TRANSPORTS):
        raise ValueError('write an image\'s name, such as "docker.io/library/python:3.12"')
    return text


def image_in(read: Callable[[str], bytes | None]) -> str | None:
    """`read` gives a file of the target, or None."""
    for path in FILES:
        if (content := read(path)) is not None:
            try:
                return image_name(image) if (image := named_image(content)) else None
            except ValueError as error:
                raise RemitError(f"{path} cannot be used: {error}.\nMend it, or set sandbox.image.") from None
    return None


def named_image(content: bytes) -> str:
    """Empty if it has none. Raises ValueError."""
    if len(content) > _MAX_BYTES:
        raise ValueError(f"it has over {_MAX_BYTES // 1000} kB")
    try:
        document = json.loads(_LAST_COMMA.sub(r"\1", _COMMENT.sub(r"\1", decode(content, "devcontainer.json"))))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    return str(document.get("image") or "").strip() if isinstance(document, dict) else ""


def changes_image(path: str, old: bytes | None, new: bytes | None) -> bool:
    """One file hides the other, so adding or removing one counts too."""
    if path.casefold() not in FILES:
        return False
    try:
        return old is None or new is None or named_image(old) != named_image(new)
    except (ValueError, RemitError):
        return True
