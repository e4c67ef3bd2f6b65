"""A ticket's pages, and the files that they link to."""

from base64 import b64decode
from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Path, Query, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse, PlainTextResponse

from remit.app import App
from remit.domain import events
from remit.domain.documents import entry_document
from remit.domain.plan import overlaps
from remit.domain.secrets import redacted, redacted_bytes
from remit.store.record import TicketRecord
from remit.web.export import evidence_file
from remit.web.pages.live import Live, watch
from remit.web.pages.page import language_of, page, snapshot_of, zone_of
from remit.web.requests import TheApp, TheTicket
from remit.web.views import board, graph
from remit.web.views.activity import Activity, Transcript, latest_changes
from remit.web.views.evidence import MEDIA, Evidence
from remit.web.views.panel import panel_of
from remit.web.views.timeline import timeline

router = APIRouter(prefix="/tickets/{id}")

_INERT = {"Content-Security-Policy": "sandbox; default-src 'none'; img-src 'self'; media-src 'self'"}
_LONG_HISTORY = 1_000
Seq = Annotated[int | None, Query(ge=1, lt=2**31)]
Values = dict[str, object]


@router.get("")
def show(
    request: Request,
    app: TheApp,
    ticket: TheTicket,
    tab: Literal["overview", "activity"] | None = None,
    agent: Annotated[str, Query(max_length=200, pattern=r"^[^\x00]*$")] = "",
    until: Seq = None,
    at: Seq = None,
) -> Response:
    """`until` pages through the transcript. `at` shows the ticket as it was after that event."""
    store, id = app.store, ticket.id
    live = watch(store, id)
    record = TicketRecord.read(store, id, at)
    snapshot = snapshot_of(request)
    cards = snapshot.board
    is_at_work = ticket.on_board and ticket.is_live and ticket.status != "draft" and not ticket.assignee
    is_held = ticket.question and ticket.question.held
    tab = "activity" if at else tab or ("activity" if is_at_work and not is_held else "overview")
    values: Values = {
        "ticket": record.ticket,
        "tab": tab,
        "live": live,
        "memories": [memory for memory in store.memories.proposed() if memory.ticket == id and not at],
        "blockers": cards.blockers(id) if ticket.is_live and id in cards.cards and not at else [],
        "followers": snapshot.followers,
    }
    if at:
        values |= {"live": None, "may_act": False}
    if tab == "activity":
        return page(request, "activity", **values, **_activity(app, record, agent, until, replayed=bool(at)))
    if ticket.on_board:
        return page(request, "evidence", **values | _evidence(request, app, record, live))
    return page(request, ticket.order.mode, **values, **_off_the_board(request, app, record))


def _activity(app: App, record: TicketRecord, agent: str, until: int | None, *, replayed: bool) -> Values:
    id = record.ticket.id
    return {
        "activity": Activity(record),
        "changes": None if replayed else latest_changes(app.store, record),
        "at": record.seq if replayed else None,
        "length": app.store.history(id).length(),
        "agent": agent,
        "until": until,
        "transcript": Transcript(app.store.history(id, min(until or record.seq, record.seq)), agent),
        "timeline": timeline(record, record.history.latest(1)[0].at if replayed else datetime.now(UTC)),
    }


def _evidence(request: Request, app: App, record: TicketRecord, live: Live) -> Values:
    evidence, id = Evidence(app.store, record), record.ticket.id
    # Finding authors reads every call, so a long history opens without them, and its first refresh adds them.
    later = record.seq > _LONG_HISTORY and bool(evidence.files) and "x-refresh" not in request.headers
    return {
        "live": live._replace(stamp="") if later else live,
        "evidence": evidence,
        "authors": {} if later else evidence.authors(),
        "triggers": app.store.triggers.of_ticket(id),
        "file_url": lambda blob: f"/tickets/{id}/files/{blob}",
    }


def _off_the_board(request: Request, app: App, record: TicketRecord) -> Values:
    id, mode = record.ticket.id, record.ticket.order.mode
    phase, call = board.doing(app.store, id)
    if mode == "panel":
        return {"phase": phase, "panel": panel_of(record)}
    if mode == "chat":
        return {"call": call, "turns": board.chat_turns(record.milestones)}
    snapshot = snapshot_of(request)
    order = snapshot.board.in_order([key for key, row in snapshot.rows.items() if row.plan == id])
    drafts = sorted(app.store.tickets(order), key=lambda draft: (draft.dropped, order.index(draft.id)))
    kept = {draft.id: draft for draft in drafts if not draft.dropped}
    after = {draft.id: [other for other in draft.after if other in kept] for draft in kept.values()}
    return {
        "phase": phase,
        "drafts": drafts,
        "overlaps": overlaps(after, {draft.id: draft.mandate.paths for draft in kept.values()}),
        "graph": graph.Graph(snapshot, board.Filter(plan=id)),
    }


@router.get("/export")
def export(request: Request, app: TheApp, ticket: TheTicket) -> Response:
    saved = {"Content-Disposition": f'attachment; filename="{ticket.id}.html"'}
    return HTMLResponse(evidence_file(app, ticket.id, language_of(request), zone_of(request)), headers=saved | _INERT)


@router.get("/files/{blob}")
def file(app: TheApp, ticket: TheTicket, blob: str) -> Response:
    media_type = Evidence(app.store, TicketRecord.read(app.store, ticket.id)).blobs.get(blob)
    if not (media_type and (path := app.store.blobs.path(blob)).exists()):
        raise HTTPException(404, f"{ticket.id} has no such file.")
    if media_type not in MEDIA:
        return Response(redacted_bytes(path.read_bytes()), media_type=media_type, headers=_INERT)
    return FileResponse(path, media_type=media_type, headers=_INERT)


@router.get("/events/{seq}")
def event(app: TheApp, ticket: TheTicket, seq: Annotated[int, Path(ge=1, lt=2**31)], image: bool = False) -> Response:
    """One event whole, or the picture that a tool showed its agent."""
    for entry in app.store.history(ticket.id).after(seq - 1, 1):
        match entry.event.event if isinstance(entry.event, events.Contended) else entry.event:
            case events.ToolEnded(result=result) if image and result.image and result.image.media_type in MEDIA:
                return Response(b64decode(result.image.base64), media_type=result.image.media_type, headers=_INERT)
            case _ if image:
                break
            case events.ToolEnded(result=said) | events.Replied(reply=said) | (events.Prompted() as said):
                return PlainTextResponse(redacted(said.text), headers=_INERT)
        return JSONResponse(entry_document(entry))
    raise HTTPException(404, f"{ticket.id} has no such event.")
