"""What came with a request: its thread, the issues that it names, and attachments. All of it is data."""

import re
from base64 import b64encode
from collections.abc import Iterable
from pathlib import Path

from remit.agents.prompting import background, prompt, quoted, sections
from remit.agents.tokens import shortened
from remit.domain.attachment import Attachment
from remit.domain.conversation import Image
from remit.store import Journal
from remit.store.blobs import Blobs


def request_context(journal: Journal, tokens: int, folder: Path | None = None) -> str:
    """The thread, the issues and the attachments each get `tokens`. `folder` has the attachments whole."""
    order = journal.ticket.order
    issues = [quoted("issue", shortened(issue, tokens // len(order.issues))) for issue in order.issues]
    logs = sum(not file.is_image for file in order.attachments)
    files = []
    for number, file in enumerate(order.attachments, 1):
        where = f", which is at {folder / _file_name(number, file)}" if folder else ""
        text = "" if file.is_image else journal.store.blobs.path(file.blob).read_text("utf-8")
        files.append(
            f"{file.name}{where}:\n{quoted('attachment', shortened(text.strip(), tokens // logs))}"
            if text
            else f"The image {file.name}{where}."
        )
    return sections(
        order.context and background(shortened(order.context, tokens)),
        sections(prompt("issues"), *issues) if issues else "",
        sections(prompt("attachments", by=journal.ticket.mandate.requester), *files) if files else "",
    )


def attached_images(journal: Journal) -> tuple[Attachment, ...]:
    return tuple(file for file in journal.ticket.order.attachments if file.is_image)


def loaded(blobs: Blobs, images: Iterable[Attachment]) -> tuple[Image, ...]:
    return tuple(
        Image(media_type=image.media_type, base64=b64encode(blobs.path(image.blob).read_bytes()).decode())
        for image in images
    )


def copy_attachments(journal: Journal, folder: Path) -> None:
    for number, file in enumerate(journal.ticket.order.attachments, 1):
        folder.mkdir(exist_ok=True)
        (folder / _file_name(number, file)).write_bytes(journal.store.blobs.path(file.blob).read_bytes())


def _file_name(number: int, file: Attachment) -> str:
    return f"{number}-" + re.sub(r"[^\w.-]+", "-", file.name)[-60:]
