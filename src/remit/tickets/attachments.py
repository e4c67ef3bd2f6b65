"""The screenshots and logs that come with a request."""

import re
from collections.abc import Sequence
from pathlib import Path

from remit.domain.attachment import Attachment
from remit.domain.errors import RemitError
from remit.domain.wording import printable
from remit.settings.text import detect_codec
from remit.store.blobs import Blobs
from remit.tickets.task import Upload
from remit.workspace import media
from remit.workspace.files.reading import MAX_IMAGE_BYTES

MAX_FILES, MAX_MEGABYTES = 10, 20

_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_DOCUMENT = re.compile(rb"%PDF-|PK\x03\x04|\x1f\x8b")


def read_upload(path: Path) -> Upload:
    try:
        with path.open("rb") as file:
            return Upload(path.name, file.read(MAX_MEGABYTES * 2**20 + 1))
    except OSError as error:
        raise RemitError(f"cannot attach {path}: {error.strerror}.\nName an image or a text file.") from None


def store_attachments(blobs: Blobs, uploads: Sequence[Upload]) -> tuple[Attachment, ...]:
    if len(uploads) > MAX_FILES:
        raise RemitError(f"a task takes at most {MAX_FILES} attachments.\nJoin the logs, or leave some out.")
    names = [printable(upload.name)[-100:] or "attachment" for upload in uploads]
    contents = [_content(name, upload.data) for name, upload in zip(names, uploads, strict=True)]
    return tuple(
        Attachment(name=name, media_type=media_type, blob=blobs.put(data))
        for name, (media_type, data) in zip(names, contents, strict=True)
    )


def _content(name: str, data: bytes) -> tuple[str, bytes]:
    """An image stays as it is. A text becomes UTF-8, without a terminal's colours."""
    if (media_type := media.type_of(data)).startswith("image/"):
        if len(data) > MAX_IMAGE_BYTES:
            raise RemitError(f"the image {name} is over 3.5 MB, which models refuse.\nCrop it, or save it as JPEG.")
        return media_type, data
    if len(data) > MAX_MEGABYTES * 2**20:
        raise RemitError(f"{name} is over {MAX_MEGABYTES} MB.\nAttach the part that matters.")
    text = data.decode(detect_codec(data) or "utf_8", "replace").lstrip("\ufeff")
    if media_type or _DOCUMENT.match(data) or "\0" in text[:8_000]:
        raise RemitError(
            f"{name} is neither text nor a PNG, JPEG, GIF or WebP image.\nAttach a screenshot, or save it as UTF-8."
        )
    if not text.strip():
        raise RemitError(f"{name} is empty.\nAttach it once it is written, or leave it out.")
    return "text/plain", printable(re.sub(r"\r\n?", "\n", _TERMINAL_CODE.sub("", text))).encode()
