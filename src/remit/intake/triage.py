"""Decides what one event means. Host rules come first, so no model is paid to read a stranger's text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from remit.agents.assessor import assess
from remit.domain.scope import within
from remit.domain.ticket import Ticket
from remit.domain.trigger import Decision, Incoming
from remit.domain.wording import headline
from remit.intake.effects import Effects
from remit.intake.policy import Policy
from remit.models import Models
from remit.settings.intake import Rule


@dataclass(frozen=True)
class Outcome:
    decision: Decision
    reason: str
    rule: str | None = None
    effect: Callable[[], str | None] | None = None
    """Runs only in mode `auto`, in the transaction that records the decision. Returns the ticket concerned."""


@dataclass(frozen=True)
class Triage:
    policy: Policy
    trigger: str
    event: Incoming
    ticket: Ticket | None
    """The latest ticket that follows the event's thread or commit."""

    @property
    def effects(self) -> Effects:
        return Effects(self.policy.app, self.trigger, self.event)

    async def outcome(self) -> Outcome:
        event = self.event
        if self.policy.mode == "off":
            return Outcome("ignore", "intake is off")
        if event.from_bot and event.kind not in ("ci_failed", "merged"):
            return Outcome("ignore", "it comes from a bot")
        if event.kind not in ("message", "labelled", "cancelled", "ci_failed"):
            return self._record_only()
        if self.ticket and event.kind == "ci_failed" and event.commit == self.ticket.commit:
            return self._ci_failed(self.ticket)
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
        may_steer = (rule for rule in rules if ticket and self.policy.could_have_asked(rule, ticket.mandate))
        steering_rule = next(may_steer, None)
        rule = steering_rule or rules[0]
        if event.addressed and event.says_stop:
            return self._stop(rule, "asked to stop")
        if ticket and ticket.question and ticket.question.held and ticket.question.choice(event.own_words) == "yes":
            return await self._approval(ticket, rules)
        if ticket and steering_rule and ticket.question and ticket.question.choice(event.own_words):
            return self._answer(ticket, steering_rule)
        if not event.addressed:
            return self._as_context("it is not addressed to Remit")
        if ticket and ticket.is_live and (not steering_rule or event.kind != "message"):
            return self._as_context(f"{ticket.id} is under way, and this may not steer it")
        if ticket and steering_rule and ticket.question:
            return self._answer(ticket, steering_rule)
        return await self._request(rule, ticket if steering_rule and _is_follow_up(ticket, rule, event) else None)

    async def _request(self, rule: Rule, ticket: Ticket | None) -> Outcome:
        # The ticket is prepared first, so that no assessment is paid for one that cannot start.
        opened = None if ticket else await self.policy.opening_event(rule, self.event, self.trigger)
        reason = "a direct request"
        if self.event.kind in ("message", "ci_failed") and rule.assess:
            async with Models(self.policy.app.settings) as models:
                assessment = await assess(models, self.event, rule.stop_when, self.ticket)
            reason = headline(assessment.reason, 300)
            if assessment.decision == "stop":
                return self._stop(rule, reason, refusing=True)
            if assessment.decision == "ignore":
                return self._as_context(reason, rule.name)
        if opened:
            return Outcome("accept", reason, rule.name, lambda: self.policy.app.store.open(opened).id)
        assert ticket
        return Outcome("accept", reason, rule.name, lambda: self.effects.follow_up(ticket.id))

    async def _approval(self, ticket: Ticket, rules: Sequence[Rule]) -> Outcome:
        for rule in rules:
            if await self.policy.may_approve(rule, ticket):
                return self._answer(ticket, rule)
        reason = f"rule {rules[0].name} may not deliver {ticket.id}'s work, so it cannot approve it"
        return Outcome("context", reason, rules[0].name, lambda: self.effects.refuse_approval(ticket))

    def _answer(self, ticket: Ticket, rule: Rule) -> Outcome:
        question = ticket.question
        assert question
        if self.event.predates(ticket.ended_at):
            # Deliveries can come hours late, and an old Yes must not answer a new question.
            return self._as_context("it was written before the question was asked", rule.name)
        disallowed = [path for path in question.paths if not within(path, rule.paths)]
        disallowed += [
            grant.action for grant in question.grants if not grant.limits and grant.action not in rule.actions
        ]
        if disallowed and question.choice(self.event.own_words) == "yes":
            reason = f"rule {rule.name} cannot grant {', '.join(disallowed)}"
            return Outcome("context", reason, rule.name, lambda: self.effects.refuse_answer(ticket, disallowed))
        return Outcome("accept", f"it answers {ticket.id}'s question", rule.name, lambda: self.effects.answer(ticket))

    def _stop(self, rule: Rule, reason: str, *, refusing: bool = False) -> Outcome:
        live = self.ticket if self.ticket and self.ticket.is_live else None
        return Outcome("stop", reason, rule.name, lambda: self.effects.stop(live, reason if refusing else None))

    def _cancelled(self) -> Outcome:
        """Needs no rule: whoever may close an issue on the team's board may also stop its ticket."""
        ticket = self.ticket
        return Outcome("stop", "its issue was closed or unlabelled", None, lambda: self.effects.stop(ticket, None))

    def _ci_failed(self, ticket: Ticket) -> Outcome:
        if ticket.latest.status != "done" or ticket.undone_by:
            return self._as_context(f"{ticket.id} is not done with this commit any more")
        if ticket.ci_rounds >= (limit := self.policy.app.settings.limits.ci_rounds):
            reason = f"{ticket.id} has gone back for CI {limit} times already"
            return Outcome("context", reason, None, lambda: self.effects.give_up_on_ci(ticket))
        return Outcome("accept", f"CI failed on {ticket.id}'s commit", None, lambda: self.effects.follow_up(ticket.id))

    def _record_only(self) -> Outcome:
        ticket = self.ticket
        if ticket and self.event.kind == "merged":
            return Outcome("context", "its pull request was merged", None, lambda: self.effects.merged(ticket))
        return self._as_context("an edit gives no authority" if self.event.kind == "edit" else "it is only recorded")

    def _as_context(self, reason: str, rule: str | None = None) -> Outcome:
        if (ticket := self.ticket) is None:
            return Outcome("ignore", reason, rule)
        return Outcome("context", reason, rule, lambda: self.effects.add_context(ticket))


def _is_follow_up(ticket: Ticket | None, rule: Rule, event: Incoming) -> bool:
    """Whether the event continues the ticket. A relabelled issue, or a change after a report, gets a new one."""
    if ticket is None or ticket.is_live:
        return ticket is not None
    after_report = ticket.mandate.read_only and rule.deliver != "report"
    return event.kind == "message" and not after_report and not ticket.undone_by
