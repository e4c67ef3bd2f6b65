"""What each event does to a ticket's state."""

from datetime import datetime

from remit.domain import events
from remit.domain.contender import contender_name
from remit.domain.conversation import Usage
from remit.domain.criteria import Criteria, Criterion
from remit.domain.diff import Changes
from remit.domain.errors import RemitError
from remit.domain.outcome import Outcome, Snapshot, Status
from remit.domain.probes import Probes
from remit.domain.secrets import redacted
from remit.domain.ticket import EXECUTOR, Ticket

_TRANSITIONS: dict[Status, tuple[Status, ...]] = {
    "draft": ("todo", "stopped"),
    "todo": ("running", "stopped"),
    "running": ("todo", "running", "waiting", "done", "failed", "stopped"),
    "waiting": ("todo", "running", "stopped"),
    "failed": ("todo", "running"),
    "stopped": ("todo", "running"),
    "done": ("todo",),
}

_NO_EVIDENCE: dict[str, object] = {"criteria": Criteria(), "caveats_by_criterion": {}, "probes": Probes()}
_NO_FOLLOW_UP = {"before_follow_up": None, "unfinished": None}


def apply(ticket: Ticket, event: events.Event, at: datetime) -> Ticket:
    goes_on = isinstance(event, events.Approved | events.Resumed | events.Claimed | events.FollowedUp)
    ticket = ticket.latest if goes_on else ticket
    if isinstance(event, events.FollowedUp):
        ticket = _with_follow_up(ticket, event)
    changes = _work_changes(ticket, event) or _lifecycle_changes(ticket, event, at)
    changes = changes or _board_changes(ticket, event) or _draft_changes(ticket, event, at)
    changes = changes or _thread_changes(ticket, event)
    if not changes:
        return ticket
    ticket = ticket.model_copy(update=changes)
    return _with_outcome(ticket, event) if ticket.before_follow_up and not ticket.unfinished else ticket


def _with_follow_up(ticket: Ticket, asked: events.FollowedUp) -> Ticket:
    """A follow-up to delivered work starts with no evidence, so that its outcome shows only its own."""
    before = ticket.before_follow_up or (_snapshot(ticket) if ticket.delivered and ticket.on_board else None)
    if before is None:
        return ticket
    own = {name: getattr(ticket, name) for name in Outcome.model_fields.keys() - {"by", "request"}}
    first = Outcome(by=ticket.mandate.requester, request=ticket.order.request, **own)
    outcomes = (*(ticket.outcomes or [first]), Outcome(by=asked.by, request=redacted(asked.text)))
    return ticket.model_copy(update={"before_follow_up": before, "outcomes": outcomes, **_NO_EVIDENCE})


def _with_outcome(ticket: Ticket, event: events.Event) -> Ticket:
    """Updates the follow-up's outcome. If it has ended with nothing delivered, the ticket is done again."""
    *earlier, outcome = ticket.outcomes
    own: dict[str, object] = {name: getattr(ticket, name) for name in ("status", "reason", "criteria", "caveats")}
    if isinstance(event, events.Kept | events.Delivered) and event.changes:
        own |= {"branch": event.branch, "files": event.changes.own.paths, "size": event.changes.own.size}
    if isinstance(event, events.Delivered):
        own["commit"] = event.commit
    elif isinstance(event, events.Replied):
        own["usage"] = outcome.usage + event.reply.usage
    changes: dict[str, object] = {"outcomes": (*earlier, outcome.model_copy(update=own))}
    if ticket.status == "done" or (ticket.delivered and not ticket.is_live):
        changes["before_follow_up"] = None
    elif ticket.before_follow_up and not ticket.is_live:
        changes |= {**dict(ticket.before_follow_up), "status": "done", "unfinished": _snapshot(ticket)}
    return ticket.model_copy(update=changes)


def _snapshot(ticket: Ticket) -> Snapshot:
    return Snapshot(**{name: getattr(ticket, name) for name in Snapshot.model_fields})


def _lifecycle_changes(ticket: Ticket, event: events.Event, at: datetime) -> dict[str, object]:
    match event:
        case events.Approved() | events.FollowedUp():
            is_more = isinstance(event, events.FollowedUp)
            again = {"follow_ups": ticket.follow_ups + 1, "followed_up_at": at} if is_more else {}
            marked = {"marked_done_by": ticket.marked_done_by if ticket.before_follow_up else None}
            return _transition(ticket, "todo") | {"delivered": False} | marked | again
        case events.Resumed():
            return _resumed(ticket, event)
        case events.Claimed():
            fresh = {
                "attempt": ticket.attempt + 1,
                "worker": event.worker,
                "stop_reason": ticket.stop_reason if ticket.status == "running" else None,
                "question": None,
            }
            return _transition(ticket, "running") | fresh
        case events.Mandated():
            return {"mandate": event.mandate}
        case events.Asked():
            return {"question": event.question}
        case events.Answered():
            return _transition(ticket, "todo") | {"question": None}
        case events.StopRequested():
            return {"stop_reason": event.reason or f"stopped by {event.by}"}
        case events.Ended():
            question = ticket.question if event.status == "waiting" else None
            totals = {"question": question, "seconds": ticket.seconds + event.seconds}
            times = {"ended_at": at, "retry_at": event.retry_at, "cannot_start": event.cannot_start}
            return _transition(ticket, event.status, event.reason) | totals | times
        case events.Undone():
            return {"undone_by": event.commit, "marked_done_by": None, "delivered_on": None, **_NO_FOLLOW_UP}
    return {}


def _resumed(ticket: Ticket, event: events.Resumed) -> dict[str, object]:
    order: dict[str, object] = {"model": event.model, "executor_model": None} if event.model else {}
    order |= {"checks_detected": False} if event.checks else {}
    return (_transition(ticket, "todo") if ticket.status != "todo" else {}) | {
        "order": ticket.order.model_copy(update=order),
        "left_out": () if event.checks else ticket.left_out,
        "foreground": event.foreground,
        "question": None,
        "cannot_start": False,
    }


def _board_changes(ticket: Ticket, event: events.Event) -> dict[str, object]:
    match event:
        case events.Prioritised():
            return {"priority": event.priority}
        case events.Assigned():
            return {"assignee": event.person, "edits": ticket.edits + 1}
        case events.Rated():
            return {"rating": event}
        case events.Reordered():
            return {"after": event.after, "held_by": event.held_by}
        case events.MarkedDone():
            done = {"status": "done", "reason": f"marked done by {event.by}", "marked_done_by": event.by}
            return {**done, "dropped": False, "question": None, "retry_at": None, "delivered_on": None}
        case events.Merged():
            return _as_merged(ticket) | {"delivered_on": None, "commit": event.commit or ticket.commit}
    return {}


def _as_merged(ticket: Ticket) -> dict[str, object]:
    merged = Criterion(ok=True, evidence=ticket.order.target)

    def criteria_of(work: Ticket | Outcome | Snapshot) -> dict[str, object]:
        return {"criteria": work.criteria.model_copy(update={"merged": merged})}

    before = ticket.before_follow_up
    outcomes = (each.model_copy(update=criteria_of(each)) if each.commit else each for each in ticket.outcomes)
    return {
        **(criteria_of(ticket) if ticket.delivered or not before else {}),
        "before_follow_up": before and before.model_copy(update=criteria_of(before)),
        "outcomes": tuple(outcomes),
    }


def _draft_changes(ticket: Ticket, event: events.Event, at: datetime) -> dict[str, object]:
    match event:
        case events.Edited():
            order = ticket.order.rewritten(event.request, paths_changed=event.paths != ticket.mandate.paths)
            terms = {"paths": event.paths, "checks": event.checks, "acceptance": event.acceptance}
            return {"order": order, "mandate": ticket.mandate.model_copy(update=terms), "edits": ticket.edits + 1}
        case events.Dropped():
            ended = {"status": "stopped", "reason": f"dropped by {event.by}", "ended_at": at}
            return {**ended, "dropped": True, "edits": ticket.edits + 1}
        case events.Restored():
            return {"status": "draft", "reason": "", "ended_at": None, "dropped": False}
    return {}


def _thread_changes(ticket: Ticket, event: events.Event) -> dict[str, object]:
    match event:
        case events.Heard():
            return {
                "heard": ticket.heard + 1,
                "unread_request": ticket.unread_request or event.standing != "context",
                "ci_rounds": ticket.ci_rounds + (event.standing == "ci"),
                "reply_to": event.thread or ticket.reply_to,
            }
        case events.Prompted() if event.relays:
            return {"unread_request": False}
        case events.Published():
            return {"pull_request": event}
    return {}


def _work_changes(ticket: Ticket, event: events.Event) -> dict[str, object]:
    match event:
        case events.Replied():
            return _spend(ticket, event.agent, event.reply.usage)
        case events.Contended(event=events.Replied() as replied):
            return _spend(ticket, contender_name(event.contender), replied.reply.usage)
        case events.ContenderChanged():
            by_number = {contender.number: contender for contender in (*ticket.contenders, event.contender)}
            order = ticket.order
            if event.contender.outcome == "chosen":
                order = order.for_contender(event.contender.executor)
            return {"contenders": tuple(by_number.values()), "order": order}
        case events.Probed():
            return {"probes": event.probes}
        case events.Finished() if event.agent == EXECUTOR:
            return _NO_EVIDENCE
        case events.SetUpProven():
            return {"left_out": event.left_out}
        case events.Kept():
            return {"branch": event.branch, "files": event.files, **_figures(event.changes)}
        case events.Measured():
            criteria = ticket.criteria.model_copy(update={event.name: event.criterion})
            caveats = ticket.caveats_by_criterion | {event.name: event.caveats}
            return {"criteria": criteria, "caveats_by_criterion": caveats}
        case events.Delivered():
            places = {"commit": event.commit, "branch": event.branch, "delivered_on": event.branch}
            earlier = ticket.commits or tuple(filter(None, [ticket.commit]))  # 0.1.0 stored only the last.
            staying = earlier[:-1] if ticket.delivered_on and not event.on_top else earlier
            commits = (*staying, event.commit) if event.commit else ticket.commits
            done = {"delivered": True, "report": event.report, "commits": commits, "marked_done_by": None}
            return {**done, **places, **_figures(event.changes)}
    return {}


def _spend(ticket: Ticket, agent: str, usage: Usage) -> dict[str, object]:
    unpriced = usage.tokens - usage.cached_tokens if usage.cost_usd is None else 0
    by_agent = ticket.usage_by_agent | {agent: ticket.usage_by_agent.get(agent, Usage()) + usage}
    return {"usage_by_agent": by_agent, "unpriced_tokens": ticket.unpriced_tokens + unpriced}


def _transition(ticket: Ticket, status: Status, reason: str = "") -> dict[str, object]:
    if status not in _TRANSITIONS[ticket.status]:
        raise RemitError(f"{ticket.id} is {ticket.status}, so it cannot become {status}.")
    return {"status": status, "reason": reason, "retry_at": None, "dropped": False}


def _figures(changes: Changes | None) -> dict[str, object]:
    return {"files": changes.whole.paths, "size": changes.whole.size} if changes else {}
