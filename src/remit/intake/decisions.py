"""Decides each stored trigger once, and records the decision."""

from collections.abc import Sequence
from contextlib import suppress

from remit.display.translation import translator_for
from remit.domain import events
from remit.domain.board import find_cycle
from remit.domain.errors import RemitError, ServiceBusy
from remit.domain.notice import Text
from remit.domain.ticket import Ticket
from remit.domain.trigger import Placement, Source, Trigger
from remit.domain.wording import printable
from remit.intake.effects import Effects
from remit.intake.outcome import Outcome
from remit.intake.policy import Policy
from remit.intake.subscriptions import ticket_for
from remit.intake.triage import Triage
from remit.store import StoreUnavailable
from remit.store.board_cache import BoardCache

_MAX_WAIT_SECONDS = 900
_REPORT_AFTER_TRIES = 8


class _Outdated(Exception):
    """Another decision was recorded first, or the policy changed."""


async def decide(policy: Policy, cache: BoardCache, trigger: Trigger) -> Trigger | None:
    """Returns the decided trigger, or None if the decision was outdated before it could be recorded."""
    store, event, wait = policy.app.store, trigger.event, None
    try:
        if channel := policy.channels.get(event.source):
            event = await channel.complete(event)
        cache.refresh()
        ticket = ticket_for(store, cache.board, event)
        if event.is_review and ticket and ticket.pull_request and ticket.pull_request.thread == event.conversation:
            event = event.model_copy(update={"addressed": True})
        outcome = await Triage(policy, trigger.id, event, ticket).outcome()
        return _record(policy, trigger, outcome)
    except StoreUnavailable:
        raise
    except RemitError as error:
        reason = printable(str(error))
        wait = error.seconds if isinstance(error, ServiceBusy) else None

    def report_delay() -> None:
        if trigger.tries >= _REPORT_AFTER_TRIES and wait is None:
            _ = translator_for(event.text)
            text = Text(headline=_("I cannot start this yet, and will keep trying. `remit triggers` shows why."))
            Effects(policy.app, trigger.id, event).reply(text, "delayed")

    back_off = min(max(1, policy.app.settings.limits.retry_seconds) * 2 ** min(trigger.tries, 16), _MAX_WAIT_SECONDS)
    return _record(policy, trigger, Outcome("unavailable", reason, effect=report_delay), wait or back_off)


def _record(policy: Policy, trigger: Trigger, outcome: Outcome, again_in: float | None = None) -> Trigger | None:
    """Stores the decision and applies its effect, in one transaction."""
    store, acting = policy.app.store, policy.mode == "auto"
    with suppress(_Outdated), store.transaction():
        decided = trigger.model_copy(
            update={
                "decision": outcome.decision,
                "reason": outcome.reason,
                "rule": outcome.rule,
                "policy_version": policy.version,
                "observed": not acting,
                "ticket": outcome.effect() if acting and outcome.effect else None,
            }
        )
        if not store.triggers.settle(decided, again_in=again_in):
            raise _Outdated
        return decided
    return None


def sync_placements(policy: Policy, cache: BoardCache, source: Source, placements: Sequence[Placement]) -> None:
    """Copies priorities, assignees and blockers from a service's own board."""
    cache.refresh()
    ticket_of = {thread: card.id for card in cache.board.cards.values() for thread in card.threads}
    after = {card.id: card.after for card in cache.board.cards.values()}
    for placement in placements:
        if (id := ticket_of.get(f"{source}:{placement.thread}")) is None:
            continue
        open_threads = (blocker.thread for blocker in placement.blockers if not blocker.done)
        blockers = {thread: ticket_of.get(f"{source}:{thread}") for thread in open_threads}
        after[id] = tuple(filter(None, blockers.values()))
        held_by = tuple(thread for thread, ticket in blockers.items() if not ticket)
        if find_cycle(after):
            # The issues block each other in a cycle. None can start, and the board must stay acyclic.
            after[id], held_by = (), tuple(blockers)
        _sync_ticket(policy, id, placement, after[id], held_by, by=source)


def _sync_ticket(
    policy: Policy, id: str, wanted: Placement, after: tuple[str, ...], held_by: tuple[str, ...], by: str
) -> None:
    def changes(ticket: Ticket) -> Sequence[events.Event]:
        found: list[events.Event] = []
        if ticket.priority != wanted.priority:
            found.append(events.Prioritised(by=by, priority=wanted.priority))
        if (ticket.after, ticket.held_by) != (after, held_by):
            found.append(events.Reordered(by=by, after=after, held_by=held_by))
        if ticket.assignee != wanted.assignee:
            found.append(events.Assigned(by=by, person=wanted.assignee))
            if wanted.assignee and ticket.status == "running":
                found += ticket.events_to_stop(by, f"{wanted.assignee} took it over")
        return found if ticket.status != "done" else []

    policy.app.store.change(id, changes)
