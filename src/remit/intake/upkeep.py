"""Decides the events that are not requests: red CI, a conflict, a push, a merge and a close. No model is called."""

from dataclasses import dataclass
from functools import partial

from remit.channels.registry import channel_class
from remit.domain.scope import covers
from remit.domain.ticket import Ticket
from remit.domain.trigger import Incoming
from remit.domain.wording import listed
from remit.intake.effects import Effects
from remit.intake.outcome import Outcome
from remit.intake.policy import Policy


@dataclass(frozen=True)
class Upkeep:
    policy: Policy
    effects: Effects
    event: Incoming

    async def outcome(self, ticket: Ticket | None) -> Outcome | None:
        """None for any other event."""
        event = self.event
        if event.kind == "pushed":
            return await self._pushed()
        if event.kind == "cancelled":
            # Needs no rule: whoever may close an issue on the team's board may also stop its ticket.
            return Outcome("stop", "its issue was closed or unlabelled", None, lambda: self.effects.stop(ticket, None))
        if ticket is None:
            return None
        if event.kind == "ci_failed" and event.commit == ticket.commit:
            return self._ci_failed(ticket)
        if event.kind == "conflicted":
            return self._conflicted(ticket)
        is_its_own = ticket.pull_request and ticket.pull_request.thread == event.conversation
        if event.kind == "merged" and is_its_own:
            return Outcome("context", "its pull request was merged", None, lambda: self.effects.merged(ticket))
        has_ended = event.kind == "closed" or (event.kind == "merged" and ticket.order.in_pull_request)
        if has_ended and ticket.is_live and not event.predates(ticket.requested_at):
            return Outcome("stop", "its thread was closed", None, lambda: self.effects.stop(ticket, "it was closed"))
        return None

    def _ci_failed(self, ticket: Ticket) -> Outcome:
        if ticket.latest.status != "done" or ticket.undone_by:
            return Outcome("context", f"{ticket.id} is not done with this commit any more", None, lambda: ticket.id)
        if ticket.ci_rounds >= (limit := self.policy.app.settings.limits.ci_rounds):
            reason = f"{ticket.id} has gone back for CI {limit} times already"
            return Outcome("context", reason, None, lambda: self.effects.give_up_on_ci(ticket))
        return Outcome("accept", f"CI failed on {ticket.id}'s commit", None, lambda: self.effects.follow_up(ticket.id))

    def _conflicted(self, ticket: Ticket) -> Outcome:
        event, mandate = self.event, ticket.mandate
        if not (ticket.published_branch and event.pull and event.pull.is_open):
            return Outcome("ignore", "the pull request is closed")
        if outside := [path for path in event.paths if not covers(mandate.paths, path) or covers(mandate.deny, path)]:
            reason = f"{ticket.id} may not change {listed(outside)}"
            return Outcome("context", reason, None, lambda: self.effects.leave_conflict(ticket, outside))
        return Outcome("accept", "its pull request conflicts", None, lambda: self.effects.follow_up(ticket.id))

    async def _pushed(self) -> Outcome:
        app, event = self.policy.app, self.event
        for rule in app.settings.rules:
            applies = rule.source == event.source and channel_class(rule.source).covers(app, rule, event.project)
            if applies and rule.check_pull_requests and event.pull and rule.target in (None, event.pull.base):
                # Whoever may write to a fork can push to its pull request, whoever opened that.
                is_trusted = not event.pull.is_fork and bool(await self.policy.admitting(event))
                reason = "it is checked" if is_trusted else "it is checked, with a stranger's limits"
                return Outcome("accept", reason, rule.name, partial(self.effects.check, rule, is_trusted))
        return Outcome("ignore", "no rule checks this pull request")
