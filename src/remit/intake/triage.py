"""Decides what one event means. Host rules come first, so no model is paid to read a stranger's text."""

from collections.abc import Sequence
from dataclasses import dataclass

from remit.agents.assessor import assess
from remit.agents.daily_limit import require_daily_budget
from remit.domain.scope import within
from remit.domain.ticket import Ticket
from remit.domain.trigger import Incoming
from remit.domain.wording import headline
from remit.intake.effects import Effects
from remit.intake.outcome import Outcome
from remit.intake.policy import Policy
from remit.intake.upkeep import Upkeep
from remit.models import Models
from remit.settings.intake import Rule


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
        if event.from_bot and event.kind not in ("ci_failed", "merged") and (refusal := await self._bot_refusal()):
            return Outcome("ignore", refusal)
        if upkeep := await Upkeep(self.policy, self.effects, event).outcome(self.ticket):
            return upkeep
        if event.kind not in ("message", "labelled", "ci_failed"):
            return self._as_context("an edit gives no authority" if event.kind == "edit" else "it is only recorded")
        if not (event.addressed or self.ticket):
            return Outcome("ignore", "it is not addressed to Remit, and concerns no ticket")
        rules = await self.policy.admitting(event)
        if not rules:
            who = " and ".join(name or "an unknown author" for name in (event.author, *event.co_authors))
            return self._as_context(f"no rule admits {who} in {event.project}")
        return await self._from_requester(rules)

    async def _bot_refusal(self) -> str | None:
        """A bot may only review a ticket's pull request, where a rule names it, and only so often."""
        app, ticket = self.policy.app, self.ticket
        if not (ticket and self.event.is_review and self.event.addressed and await self.policy.admitting(self.event)):
            return "it comes from a bot"
        if not (ticket.pull_request and ticket.pull_request.thread == self.event.conversation):
            return "it comes from a bot"
        accepted = (each.event for each in app.store.triggers.of_ticket(ticket.id) if each.decision == "accept")
        if sum(event.from_bot and event.kind == "message" for event in accepted) >= (
            limit := app.settings.limits.ci_rounds
        ):
            return f"{ticket.id} has gone back for a bot's review {limit} times already"
        return None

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
        pull = self.event.pull
        if not ticket and pull and pull.is_open and pull.is_fork and rule.deliver != "report":
            return Outcome("stop", "its branch is in a fork", rule.name, self.effects.refuse_fork)
        # The ticket is prepared first, so that no assessment is paid for one that cannot start.
        opened = None if ticket else await self.policy.opening_event(rule, self.event, self.trigger)
        reason = "a direct request"
        if self.event.kind in ("message", "ci_failed") and rule.assess:
            require_daily_budget(self.policy.app.store, self.policy.app.settings.limits)
            async with Models(self.policy.app.settings) as models:
                assessment = await assess(models, self.event, rule.stop_when, self.ticket)
            reason = headline(assessment.reason, 300)
            if assessment.decision == "stop":
                return self._stop(rule, reason, refusing=True)
            if assessment.decision == "ignore":
                return self._as_context(reason, rule.name)
        if opened:
            return Outcome("accept", reason, rule.name, lambda: self.effects.open(opened))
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
