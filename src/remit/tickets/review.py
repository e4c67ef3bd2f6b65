"""Reading a ticket's whole change, and deciding on work that is held."""

from dataclasses import dataclass

from remit.app import App
from remit.domain import events
from remit.domain.deliveries import deliveries_beside
from remit.domain.errors import RemitError
from remit.domain.question import Question
from remit.domain.ticket import Ticket
from remit.domain.wording import printable
from remit.git import Repository
from remit.git.series import joined, steps_of
from remit.settings.text import check_task
from remit.store.record import TicketRecord
from remit.tickets import messages

_MAX_MESSAGE = 20_000


@dataclass(frozen=True)
class WholeChange:
    repo: Repository
    old: str
    new: str


async def whole_change(app: App, id: str) -> WholeChange | None:
    """All that the ticket delivered, and the work that it has in hand. None if it has changed nothing."""
    record = TicketRecord.read(app.store, id)
    ticket, kept = record.ticket, _undelivered(record)
    history = (entry.event for entry in record.milestones)
    delivered = deliveries_beside(history, on_top=not kept or bool(kept.changes and kept.changes.on_top))
    if not (delivered or kept):
        return None
    repo = await app.repository(ticket.order.repo)
    steps, missing = await steps_of(repo, delivered)
    if kept:
        tip = await repo.tip(kept.branch)
        has_more = tip and await repo.contains(kept.branch, kept.commit)  # from a person
        steps.append((kept.base, tip if tip and has_more else kept.commit))
        if not (await repo.has(kept.commit) or await repo.find_commit(kept.commit)):
            missing.append(kept.commit)
    if missing:
        raise RemitError(
            f"{repo.name} no longer has {ticket.id}'s commit {missing[0][:7]}.\n"
            f"Fetch it, or read the stored diff with `remit show {ticket.id}`."
        )
    return WholeChange(repo, *await joined(repo.trees, steps))


def _undelivered(record: TicketRecord) -> events.Kept | None:
    last = next(
        (event for event in reversed(record.current) if isinstance(event, events.Kept | events.Delivered)), None
    )
    return last if isinstance(last, events.Kept) else None


def approve_landing(app: App, id: str, by: str, message: str | None = None, to: Question | None = None) -> Ticket:
    """With `to`, it counts for that question and no other. Work that is approved already stays as it is."""
    ticket = app.store.ticket(id)
    if not (to or ticket.question) and message is None and _is_approved(app, ticket):
        return ticket
    question = _held_question(ticket, to)
    if message is not None:
        if not 0 < len(message.strip()) <= _MAX_MESSAGE:
            raise RemitError(
                f"a commit message is 1 to {_MAX_MESSAGE:,} characters.\nTo keep the one shown, give none."
            )
        message = printable(message).strip()
        if question.held and message == printable(question.held.message).strip():
            message = None
    answered = events.Answered(key=question.key, by=by, text="yes", choice="yes", message=message)
    return _record(app, id, question, answered)


def decline(app: App, id: str, by: str, to: Question) -> Ticket:
    """Stops the ticket, with its work kept. `resume` asks again."""
    answered = events.Answered(key=to.key, by=by, text="no", choice="no")
    return _record(app, id, to, answered, events.Ended(status="stopped", reason=f"{by} did not approve it"))


def send_back(app: App, id: str, words: events.Heard, to: Question | None = None) -> Ticket:
    """The words join the request, as a follow-up's do, and the work gets a fresh set of rounds."""
    if not words.text.strip():
        raise RemitError("there are no words to send it back with.\nSay what should change.")
    check_task(words.text)
    question = _held_question(app.store.ticket(id), to)
    ended = events.Ended(status="stopped", reason=f"sent back by {words.by}")
    return _record(app, id, question, ended, words, events.FollowedUp(by=words.by, text=words.text))


def tell(app: App, id: str, text: str, by: str) -> Ticket:
    """Adds to the request. Held work no longer meets it, and so goes back."""
    if (question := app.store.ticket(id).question) and question.held:
        return send_back(app, id, events.Heard(by=by, standing="request", text=text), question)
    return messages.tell(app, id, text, by)


def _record(app: App, id: str, question: Question, *answer: events.Event) -> Ticket:
    """Stores the events only if the ticket still asks this question."""

    def decide(now: Ticket) -> tuple[events.Event, ...]:
        if now.question != question:
            raise RemitError(f"{now.id}'s question was answered meanwhile.")
        return answer

    return app.store.change(id, decide)[0]


def _held_question(ticket: Ticket, shown: Question | None) -> Question:
    question, id = shown or ticket.question, ticket.id
    if question and question.held:
        return question
    if question:
        raise RemitError(f"{id} waits for the answer to another question.\nSee `remit show {id}`.")
    advice = f"See `remit show {id}`." if ticket.status == "done" else f"`remit resume {id}` carries on with it."
    raise RemitError(f"{id} does not wait for approval; it is {ticket.status}.\n{advice}")


def _is_approved(app: App, ticket: Ticket) -> bool:
    """Whether its last question was an approval's, and something else then kept the work from landing."""
    record = TicketRecord.read(app.store, ticket.id)
    asked, answered = record.last(events.Asked), record.last(events.Answered)
    is_yes = (
        asked and answered and asked.question.held and (answered.key, answered.choice) == (asked.question.key, "yes")
    )
    return bool(is_yes) and ticket.status in ("todo", "waiting")
