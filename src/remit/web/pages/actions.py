"""What buttons do. Each calls what the command of the same name calls, in the name of the token's holder."""

from typing import Literal

from fastapi import APIRouter, Request

from remit.app import App
from remit.domain import events
from remit.domain.actions import actions_named
from remit.domain.errors import RemitError
from remit.domain.ticket import Ticket
from remit.tickets import answers, board, cleanup, resuming, review
from remit.tickets.memories import decide_memory
from remit.tickets.undo import undo
from remit.web.auth import OperatorName
from remit.web.filters import digest
from remit.web.requests import TheApp, TheTicket, form_of, priority_in

router = APIRouter()

Action = Literal[
    "answer", "land", "send-back", "approve", "approve-plan", "stop", "resume", "undo", "tell", "comment",
    "priority", "done", "rate",
]  # fmt: skip


@router.post("/tickets/{id}/{action}")
async def act(request: Request, by: OperatorName, app: TheApp, ticket: TheTicket, action: Action) -> dict[str, str]:
    form, id = await form_of(request), ticket.id
    text = form.get("text", "")
    match action:
        case "answer" | "land" | "send-back":
            _answer(app, ticket, action, form, by)
        case "approve" | "approve-plan":
            answers.approve(app, [id], by, whole_plan=action == "approve-plan")
        case "stop":
            await cleanup.stop(app, id, by)
        case "resume":
            resuming.resume(app, id, by, _changes(form))
        case "undo":
            await undo(app, id, by)
        case "tell":
            review.tell(app, id, text, by)
        case "comment":
            board.comment(app, id, text, by)
        case "priority":
            board.edit(app, id, by, priority=priority_in(form.get("priority", "")))
        case "done":
            board.mark_done(app, id, by)
        case "rate":
            board.rate(app, id, _stars(form.get("stars", "")), text, by)
    return {}


@router.post("/memories/{id}/{status}")
async def decide(by: OperatorName, app: TheApp, id: str, status: Literal["accepted", "rejected"]) -> dict[str, str]:
    decide_memory(app, id, status, by)
    return {}


def _answer(app: App, ticket: Ticket, action: str, form: dict[str, str], by: str) -> None:
    """A Yes counts only for the question that was on the screen."""
    if ticket.question and digest(ticket.question) != form.get("question"):
        raise RemitError(f"{ticket.id} is asking something else by now. Read it, then answer again.")
    text = form.get("text", "")
    if action == "land" and ticket.question:
        review.approve_landing(app, ticket.id, by, form.get("message"), ticket.question)
    elif action == "send-back":
        review.send_back(app, ticket.id, events.Heard(by=by, standing="request", text=text), ticket.question)
    else:
        answers.answer(app, ticket.id, text, by, to=ticket.question)


def _changes(form: dict[str, str]) -> resuming.Changes:
    checks = [line.strip() for line in form.get("checks", "").splitlines() if line.strip()]
    allow = actions_named(name.removeprefix("allow-") for name in form if name.startswith("allow-"))
    return resuming.Changes(checks, form.get("model", "").strip() or None, allow)


def _stars(text: str) -> int:
    if text not in ("1", "2", "3", "4", "5"):
        raise RemitError("choose 1 to 5 stars.")
    return int(text)
