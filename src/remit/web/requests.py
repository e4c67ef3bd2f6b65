"""What routes take from a request."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import Depends, HTTPException, Request
from pydantic import Base64Bytes, BaseModel, TypeAdapter, ValidationError

from remit.app import App
from remit.daemon.services import Services
from remit.domain.errors import RemitError
from remit.domain.ticket import Ticket
from remit.onboarding.proving import SetupProofs
from remit.tickets.task import Upload


async def _app(request: Request) -> App:
    services: Services = request.app.state.services
    with suppress(RemitError):  # The daemon reports a broken file, and pages go on with the last good one.
        services.reload()
    return services.app


async def _ticket(id: str, request: Request) -> Ticket:
    if ticket := (await _app(request)).store.find(id):
        return ticket
    raise HTTPException(404, "There is no such ticket.")


TheApp = Annotated[App, Depends(_app)]
TheTicket = Annotated[Ticket, Depends(_ticket)]

MAX_TASK_BYTES = 12 * 2**20  # a task of 1 MB, escaped


class SentFile(BaseModel):
    name: str
    base64: Base64Bytes

    @property
    def upload(self) -> Upload:
        return Upload(self.name, self.base64)


def uploads_in(text: str) -> list[Upload]:
    try:
        return [file.upload for file in TypeAdapter(list[SentFile]).validate_json(text)]
    except ValidationError:
        raise RemitError("the attachments could not be read.\nChoose them again.") from None


def proofs_of(request: Request) -> SetupProofs:
    proofs: SetupProofs = request.app.state.proofs
    return proofs


def lines_in(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def named_repo(app: App, given: str) -> str:
    """Whoever has a token may start work only where the settings say."""
    for name, repo in app.settings.repos.items():
        if given == name or (not repo.url and Path(given) == repo.path):
            return name
    raise RemitError(f"`repo` must be a name from [repos]: {', '.join(app.settings.repos) or 'there are none yet'}.")


def priority_in(text: str) -> int:
    digits = text.strip().removeprefix("-")
    if not (digits.isdecimal() and len(digits) <= 6):
        raise RemitError("a priority is a whole number of up to six digits. A higher one runs first.")
    return int(text)


async def form_of(request: Request, most: int = MAX_TASK_BYTES) -> dict[str, str]:
    fields = parse_qsl((await body_of(request, most)).decode(errors="replace"))
    return {name: value.replace("\r\n", "\n") for name, value in fields}


async def body_of(request: Request, most: int) -> bytes:
    """Never holds more than `most` bytes, whatever the request says of its length."""
    too_large = HTTPException(413, f"The body is over {most // 2**20} MB.")
    declared = request.headers.get("content-length", "")
    body = bytearray()
    size = 0
    if declared.isdecimal() and int(declared) > most * 4:
        raise too_large
    # A body that is only somewhat too large is read to its end, or the sender would see a reset and not the status.
    async for chunk in request.stream():
        if (size := size + len(chunk)) <= most:
            body += chunk
        elif size > most * 4:
            break
    if size > most:
        raise too_large
    return bytes(body)
