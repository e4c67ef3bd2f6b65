"""What one event means. Host rules come first, and no model is paid for a stranger's words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from remit.agents.assessor import assess
from remit.domain.scope import within
from remit.domain.ticket import Ticket
from remit.domain.trigger import Incoming, Kind
from remit.domain.wording import headline
from remit.intake.effects import Effects
from remit.intake.outcome import Outcome
from remit.intake.policy import Policy, could_have_asked
from remit.models import Models
from remit.settings.services import Rule

HANDLING: dict[Kind, Literal["record", "assess", "direct"]] = {
    "message": "assess",
    "labelled": "direct",
    "cancelled": "direct",
    "ci_failed": "direct",
    "edit": "record",
    "ci_passed": "record",
    "merged": "record",
    "closed": "record",
    "other": "record",
}


@dataclass(frozen=True)
class Triage:
    policy: Policy
    trigger: str
    event: Incoming
    ticket: Ticket | None
    """The latest one that follows the event's thread or commit."""

    @property
    def effects(self) -> Effects:
        return Effects(self.policy.app, self.trigger, self.event)

    async def outcome(self) -> Outcome:
        event = self.event
        if self.policy.mode == "off":
            return Outcome("ignore", "intake is off")
        if event.from_bot and event.kind not in ("ci_failed", "merged"):
            return Outcome("ignore", "it comes from a bot")
        if HANDLING[event.kind] == "record":
            return self._recorded()
        if self.ticket and event.kind == "ci_failed" and event.commit == self.ticket.commit:
            return self._red_ci(self.ticket)
        if event.kind == "cancelled":
            return self._cancelled()
        if not (event.addressed or self.ticket):
            return Outcome("ignore", "it is not addressed to Remit, and concerns no ticket")
        rules = await self.policy.admitting(event)
        if not rules:
            who = " and ".join(name or "an unknown author" for name in (event.author, *event.co_authors))
            return self._as_context(f"no rule admits {who} in {event.project}")
        return await self._from_requester(rules)

    async def _from_requester(self, rules: Sequence[Rule]) -> Outcome:
        event, ticket = self.event, self.ticket
        theirs = next((rule for rule in rules if ticket and could_have_asked(rule, ticket.mandate)), None)
        rule = theirs or rules[0]
        if event.addressed and event.says_stop:
            return self._stop(rule, "asked to stop")
        if ticket and theirs and ticket.question and ticket.question.choice(event.own_words):
            return self._answer(ticket, theirs)
        if not event.addressed:
            return self._as_context("it is not addressed to Remit")
        if ticket and ticket.is_live and (not theirs or event.kind != "message"):
            return self._as_context(f"{ticket.id} is under way, and this may not steer it")
        if ticket and theirs and ticket.question:
            return self._answer(ticket, theirs)
        return await self._request(rule, ticket if theirs and _can_go_on(ticket, rule, event) else None)

    async def _request(self, rule: Rule, ticket: Ticket | None) -> Outcome:
        # Drawn up first: what cannot start needs no assessment.
        opened = None if ticket else await self.policy.draw_up(rule, self.event, self.trigger)
        reason = "a direct request"
        if (HANDLING[self.event.kind] == "assess" or self.event.kind == "ci_failed") and rule.assess:
            async with Models(self.policy.app.settings) as models:
                found = await assess(models.get("eval"), self.event, rule.stop_when, self.ticket)
            reason = headline(found.reason, 300)
            if found.decision == "stop":
                return self._stop(rule, reason, refusing=True)
            if found.decision == "ignore":
                return self._as_context(reason, rule.name)
        if opened:
            return Outcome("accept", reason, rule.name, lambda: self.effects.open(opened))
        assert ticket
        return Outcome("accept", reason, rule.name, lambda: self.effects.follow_up(ticket.id))

    def _answer(self, ticket: Ticket, rule: Rule) -> Outcome:
        question = ticket.question
        assert question
        if self.event.predates(ticket.ended_at):
            # Deliveries can come hours late, and an old Yes must not answer a new question.
            return self._as_context("it was written before the question was asked", rule.name)
        beyond = [path for path in question.paths if not within(path, rule.paths)]
        beyond += [grant.action for grant in question.grants if not grant.tests and grant.action not in rule.actions]
        if beyond and question.choice(self.event.own_words) == "yes":
            reason = f"rule {rule.name} cannot grant {', '.join(beyond)}"
            return Outcome("context", reason, rule.name, lambda: self.effects.refuse_answer(ticket, beyond))
        return Outcome("accept", f"it answers {ticket.id}'s question", rule.name, lambda: self.effects.answer(ticket))

    def _stop(self, rule: Rule, reason: str, *, refusing: bool = False) -> Outcome:
        live = self.ticket if self.ticket and self.ticket.is_live else None
        return Outcome("stop", reason, rule.name, lambda: self.effects.stop(live, reason if refusing else None))

    def _cancelled(self) -> Outcome:
        """Whoever may close an issue on the team's own board may take it off Remit's."""
        ticket = self.ticket
        return Outcome("stop", "its issue was closed or unlabelled", None, lambda: self.effects.stop(ticket, None))

    def _red_ci(self, ticket: Ticket) -> Outcome:
        if ticket.status != "done" or ticket.undone_by:
            return self._as_context(f"{ticket.id} is not done with this commit any more")
        if ticket.ci_rounds >= (most := self.policy.app.settings.limits.ci_rounds):
            reason = f"{ticket.id} has gone back for CI {most} times already"
            return Outcome("context", reason, None, lambda: self.effects.give_up_on_ci(ticket))
        return Outcome("accept", f"CI failed on {ticket.id}'s commit", None, lambda: self.effects.follow_up(ticket.id))

    def _recorded(self) -> Outcome:
        ticket = self.ticket
        if ticket and self.event.kind == "merged":
            return Outcome("context", "its pull request was merged", None, lambda: self.effects.merged(ticket))
        return self._as_context("an edit gives no authority" if self.event.kind == "edit" else "it is only recorded")

    def _as_context(self, reason: str, rule: str | None = None) -> Outcome:
        if (ticket := self.ticket) is None:
            return Outcome("ignore", reason, rule)
        return Outcome("context", reason, rule, lambda: self.effects.pass_on(ticket))


def _can_go_on(ticket: Ticket | None, rule: Rule, event: Incoming) -> bool:
    """An issue that is labelled anew, or a change asked for after a report, is a ticket of its own."""
    if ticket is None or ticket.is_live:
        return ticket is not None
    after_report = ticket.mandate.read_only and rule.deliver != "report"
    return event.kind == "message" and not after_report and not ticket.undone_by
