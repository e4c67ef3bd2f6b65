"""What buttons do. Each calls what the command of the same name calls, in the name of the token's holder."""

from typing import Literal

from fastapi import APIRouter, Request
from pydantic import ValidationError

from remit.app import App
from remit.domain import events
from remit.domain.actions import actions_named
from remit.domain.code_review import CodeReview
from remit.domain.errors import RemitError
from remit.domain.ticket import Ticket
from remit.tickets import answers, board, cleanup, drafts, messages, resuming, review
from remit.tickets.memories import decide_memory
from remit.tickets.undo import undo
from remit.web.auth import OperatorName
from remit.web.filters import digest
from remit.web.pages.draft_form import save_draft
from remit.web.requests import TheApp, TheTicket, form_of, priority_in

router = APIRouter()

Action = Literal[
    "answer", "land", "send-back", "approve", "approve-plan", "stop", "resume", "undo", "tell", "comment",
    "priority", "done", "rate", "edit", "drop",
]  # fmt: skip


@router.post("/tickets/{id}/{action}")
async def act(request: Request, by: OperatorName, app: TheApp, ticket: TheTicket, action: Action) -> dict[str, str]:
    form, id = await form_of(request), ticket.id
    text = _with_review(form) if action in ("tell", "send-back") else form.get("text", "")
    match action:
        case "answer" | "land" | "send-back":
            _answer(app, ticket, action, form | {"text": text}, by)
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
        case _:
            _change_on_board(app, ticket, action, form, by)
    if action in ("tell", "answer"):
        messages.hand_to_daemon(app, id, by)
    return {}


def _change_on_board(app: App, ticket: Ticket, action: Action, form: dict[str, str], by: str) -> None:
    id, text = ticket.id, form.get("text", "")
    match action:
        case "comment":
            board.comment(app, id, text, by)
        case "priority":
            board.edit(app, id, by, priority=priority_in(form.get("priority", "")))
        case "done":
            board.mark_done(app, id, by)
        case "rate":
            board.rate(app, id, _stars(form.get("stars", "")), text, by)
        case "edit":
            save_draft(app, ticket, form, by)
        case "drop":
            drafts.drop(app, id, by, relink={"yes": True, "no": False}.get(form.get("relink", "")))


@router.post("/memories/{id}/{status}")
async def decide(by: OperatorName, app: TheApp, id: str, status: Literal["accepted", "rejected"]) -> dict[str, str]:
    decide_memory(app, id, status, by)
    return {}


def _answer(app: App, ticket: Ticket, action: str, form: dict[str, str], by: str) -> None:
    """A Yes counts only for the question that was on the screen."""
    if not ticket.question:
        raise RemitError(f"{ticket.id}'s question was answered meanwhile.")
    if digest(ticket.question) != form.get("question"):
        raise RemitError(f"{ticket.id} is asking something else by now. Read it, then answer again.")
    text = form.get("text", "")
    if action == "land":
        review.approve_landing(app, ticket.id, by, form.get("message"), ticket.question)
    elif action == "send-back":
        review.send_back(app, ticket.id, events.Heard(by=by, standing="request", text=text), ticket.question)
    else:
        answers.answer(app, ticket.id, text, by, to=ticket.question)


def _changes(form: dict[str, str]) -> resuming.Changes:
    checks = [line.strip() for line in form.get("checks", "").splitlines() if line.strip()]
    allow = actions_named(name.removeprefix("allow-") for name in form if name.startswith("allow-"))
    return resuming.Changes(checks, form.get("model", "").strip() or None, allow)


def _with_review(form: dict[str, str]) -> str:
    """The form's own words, and then the comments on lines that the page has gathered."""
    if "review" not in form:
        return form.get("text", "")
    try:
        gathered = CodeReview.model_validate_json(form["review"])
    except ValidationError:
        raise RemitError("the comments could not be read.\nLoad the page again, then send them.") from None
    summary = "\n\n".join(filter(None, (form.get("text", "").strip(), gathered.summary.strip())))
    if text := str(gathered.model_copy(update={"summary": summary})):
        return text
    raise RemitError("there is no comment to send.\nSay what should change.")


def _stars(text: str) -> int:
    if text not in ("1", "2", "3", "4", "5"):
        raise RemitError("choose 1 to 5 stars.")
    return int(text)
