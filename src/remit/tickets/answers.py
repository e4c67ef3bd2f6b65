"""Answering a ticket's question, which is the only way to widen its mandate, and approving drafts."""

from collections.abc import Sequence

from remit.app import App
from remit.domain import events
from remit.domain.errors import RemitError
from remit.domain.question import Question, commit_message_in
from remit.domain.ticket import Ticket
from remit.domain.wording import headline, listed, printable
from remit.tickets import review


def answer(app: App, id: str, text: str, by: str, to: Question | None = None) -> tuple[Ticket, events.Answered]:
    """With `to`, the answer counts for that question and no other."""
    ticket = app.store.ticket(id)
    question = to or ticket.question
    if question is None:
        advice = f"\nIt waits for this: {ticket.reason}" if ticket.status == "waiting" else ""
        raise RemitError(f"{ticket.id} has no open question; it is {ticket.status}.{advice}")
    if not text.strip():
        raise RemitError(f"the answer is empty.\nGive {' or '.join((*question.choices, 'your own words'))}.")
    choice = question.choice(text)
    if question.kind in ("tests", "land") and text.strip().casefold() == "defer":
        raise RemitError("only a scope proposal can be deferred.\nAnswer yes or no.")
    draft = app.store.open(_deferred(ticket, question, by)).id if choice == "defer" else None
    answered = events.Answered(key=question.key, by=by, text=printable(text), choice=choice, draft=draft)
    if question.held:
        return _answer_about_landing(app, id, question, answered), answered
    grants = [grant.model_copy(update={"by": by}) for grant in question.grants]

    def decide(now: Ticket) -> Sequence[events.Event]:
        if now.question != question:
            raise RemitError(f"{now.id}'s question was answered meanwhile.")
        if choice != "yes":
            return [answered]
        return [answered, events.Mandated(mandate=now.mandate.successor(question.paths, grants))]

    ticket, _ = app.store.change(id, decide)
    if choice == "yes":
        known = [test for grant in grants if grant.action == "known_failures" for test in grant.tests]
        app.store.remember_failures(ticket.order.repo, known, by)
    return ticket, answered


def _answer_about_landing(app: App, id: str, question: Question, answered: events.Answered) -> Ticket:
    by, text = answered.by, answered.text
    if answered.choice == "yes":
        return review.approve_landing(app, id, by, commit_message_in(text), question)
    if answered.choice == "no":
        return review.decline(app, id, by, question)
    return review.send_back(app, id, events.Heard(by=by, standing="request", text=text), question)


def approve(app: App, ids: Sequence[str], by: str, *, whole_plan: bool = False) -> list[Ticket]:
    """With `whole_plan`, every draft of the plans that these tickets belong to, or else of the latest plan."""
    drafts = {ticket.id: ticket for ticket in map(app.store.ticket, ids)}
    if whole_plan:
        # The latest plan counts even with no draft left, so that an older, abandoned one never stands in for it.
        planned = [ticket for ticket in app.store.tickets() if ticket.order.plan or ticket.order.mode == "plan"]
        plans = {ticket.order.plan or ticket.id for ticket in drafts.values() or planned[-1:]}
        drafts = {ticket.id: ticket for ticket in planned if ticket.status == "draft" and ticket.order.plan in plans}
    if not drafts:
        raise RemitError("there is no draft to approve.\nName one, or make a plan with `remit plan SPEC_FILE`.")
    for ticket in drafts.values():
        if ticket.status != "draft":
            raise RemitError(f"{ticket.id} is {ticket.status}, and only a draft can be approved. Nothing was changed.")
    return [app.store.append(id, events.Approved(by=by))[0] for id in drafts]


def _deferred(parent: Ticket, question: Question, by: str) -> events.Opened:
    """A draft for what was proposed. A model wrote its request, so it inherits no grant."""
    wanted = listed((*question.paths, *map(str, question.grants)), 50)
    request = f"{question.text}\n\nDeferred from {parent.id} ({headline(parent.order.request, 99)}), for: {wanted}"
    changes = {"request": request, "scope_given": True, "title": "", "guidance": "", "plan": None}
    paths = question.paths or parent.mandate.paths
    mandate = parent.mandate.for_draft(f"deferred from {parent.id}", by, paths, grants=False)
    return events.Opened(order=parent.order.model_copy(update=changes), mandate=mandate, draft=True)
