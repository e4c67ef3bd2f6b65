"""Applies a changed policy to live tickets. A ticket may be stopped or narrowed, but never widened."""

from collections.abc import Sequence

from remit.domain import events
from remit.domain.mandate import Mandate
from remit.domain.ticket import Ticket
from remit.domain.wording import listed
from remit.intake.policy import Policy
from remit.settings.intake import Rule


async def revalidate(policy: Policy, ticket: Ticket) -> None:
    mandate, store = ticket.mandate, policy.app.store
    if mandate.trigger is None:
        return
    original = next((rule for rule in policy.app.settings.rules if rule.name in mandate.rules), None)
    if policy.mode == "auto" and original and policy.version_of(original) == mandate.policy_version:
        return
    rules = await policy.admitting(store.triggers.get(mandate.trigger).event) if policy.mode == "auto" else []
    rules = [rule for rule in rules if policy.app.settings.repos[rule.repo].name == ticket.order.repo]
    rules = [rule for rule in rules if ticket.order.in_pull_request or rule.target in (None, ticket.order.target)]
    rule = original if original in rules else next(iter(rules), None)
    store.change(ticket.id, lambda now: _events_for(policy, now, rule))


def _events_for(policy: Policy, ticket: Ticket, rule: Rule | None) -> Sequence[events.Event]:
    old = ticket.mandate
    if rule is None:
        reason = (
            f"no rule admits {old.requester} any more" if policy.mode == "auto" else f"intake is in mode {policy.mode}"
        )
        return ticket.events_to_stop("policy", f"the policy changed: {reason}")
    new = policy.narrowed(old, rule)
    if ticket.order.in_pull_request and new.deliver == "pr":  # Pushing to the one that asked is how it delivers that.
        new = new.model_copy(update={"deliver": old.deliver})
    if not old.read_only and (not new.paths or new.read_only):
        return ticket.events_to_stop(
            "policy", f"the policy changed: rule {rule.name} no longer covers any of its paths"
        )
    return [events.Mandated(mandate=new, difference=_describe_change(old, new))] if ticket.is_live else []


def _describe_change(old: Mandate, new: Mandate) -> str:
    def shown(value: object) -> str:
        return (listed(map(str, value), 20) if isinstance(value, tuple) else str(value or "")) or "none"

    fields = ("rules", "paths", "deny", "grants", "servers", "checks", "deliver", "land", "stop_when", "cost_usd")
    changes = [
        f"{field}: {shown(getattr(old, field))} → {shown(getattr(new, field))}"
        for field in fields
        if getattr(old, field) != getattr(new, field)
    ]
    return "the policy changed: " + ("; ".join(changes) or "it lost nothing")
