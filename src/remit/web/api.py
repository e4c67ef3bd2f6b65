"""The HTTP API."""

import json
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Header, HTTPException, Request
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from remit.domain.documents import entry_document, ticket_document, trigger_document
from remit.domain.mandate import Land
from remit.intake.addresses import with_issues
from remit.tickets.opening import open_ticket
from remit.tickets.task import Requester, Scheduling, Task
from remit.web.auth import OperatorName
from remit.web.requests import MAX_TASK_BYTES, SentFile, TheApp, TheTicket, body_of, named_repo
from remit.web.streams import event_stream

router = APIRouter(prefix="/api", tags=["tickets"])

_BATCH = 500


class NewTicket(BaseModel):
    model_config = ConfigDict(extra="forbid")

    request: str
    repo: str = Field(description="A name from `[repos]`")
    paths: list[str] = Field(default_factory=list)
    checks: list[str] = Field(default_factory=list)
    after: list[str] = Field(default_factory=list)
    priority: int = 0
    land: Land | None = Field(None, description="By default, the repository's")
    best_of: int | None = None
    contenders: list[str] = Field(default_factory=list, description="Each a model, or `agent:NAME`")
    attachments: list[SentFile] = Field(default_factory=list)


@router.get("/tickets")
async def list_tickets(app: TheApp) -> list[dict[str, Any]]:
    """Each as `remit list --json` prints it."""
    return [ticket_document(ticket) for ticket in app.store.tickets() if ticket.on_board]


@router.get("/tickets/{id}")
async def get_ticket(ticket: TheTicket) -> dict[str, Any]:
    return ticket_document(ticket)


# The body is read by hand, so that nothing is read before the token is checked, and never too much.
@router.post(
    "/tickets",
    status_code=201,
    openapi_extra={"requestBody": {"content": {"application/json": {"schema": NewTicket.model_json_schema()}}}},
)
async def add_ticket(request: Request, app: TheApp, by: OperatorName) -> dict[str, Any]:
    """Puts a ticket on the board."""
    try:
        new = NewTicket.model_validate_json(await body_of(request, MAX_TASK_BYTES))
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc'])) or 'body'}: {fault['msg']}" for fault in error.errors())
        raise HTTPException(400, "; ".join(faults)) from None
    task = Task(new.request, named_repo(app, new.repo), scope=new.paths, checks=new.checks)
    task = replace(task, land=new.land, best_of=new.best_of, contenders=new.contenders)
    task = await with_issues(app, replace(task, attachments=[file.upload for file in new.attachments]))
    return ticket_document(await open_ticket(app, task, Requester(by, "api"), Scheduling(new.after, new.priority)))


@router.get("/tickets/{id}/events", response_class=StreamingResponse)
async def stream_events(
    request: Request, ticket: TheTicket, app: TheApp, last_event_id: Annotated[int, Header(ge=0, lt=2**31)] = 0
) -> StreamingResponse:
    """Server-sent events, each as `remit log --json` prints it. The stream ends when the ticket has ended."""

    async def news() -> AsyncIterator[str]:
        seen = last_event_id
        while True:
            # The status is read first, so that the last events are not missed.
            ended = not app.store.ticket(ticket.id).is_live
            while entries := app.store.history(ticket.id).after(seen, _BATCH):
                seen = entries[-1].seq
                yield "".join(f"id: {entry.seq}\ndata: {json.dumps(entry_document(entry))}\n\n" for entry in entries)
            if ended:
                return
            yield ""

    return event_stream(request, news())


@router.get("/triggers", tags=["intake"])
async def list_triggers(app: TheApp) -> list[dict[str, Any]]:
    return [trigger_document(trigger) for trigger in app.store.triggers.all()]
