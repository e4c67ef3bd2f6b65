"""A ticket's state, computed from its events."""

from datetime import datetime
from typing import NamedTuple, Self

from remit.domain import events
from remit.domain.caveats import Caveat
from remit.domain.check import LeftOut
from remit.domain.contender import Contender, contender_name
from remit.domain.conversation import Usage
from remit.domain.criteria import Criteria, Criterion
from remit.domain.diff import Changes, Size
from remit.domain.errors import RemitError
from remit.domain.frozen import Frozen
from remit.domain.mandate import Mandate
from remit.domain.order import Order
from remit.domain.outcome import Outcome, Snapshot
from remit.domain.outcome import Status as Status
from remit.domain.probes import Probes
from remit.domain.question import Question
from remit.domain.secrets import redacted
from remit.domain.wording import headline

EXECUTOR = "executor"
UNPRICED_TOKENS_PER_DOLLAR = 250_000
"""What a cost limit allows a model that has no price."""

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


class Card(NamedTuple):
    """The part of a ticket that scheduling needs."""

    id: str
    status: Status
    attempt: int = 0
    priority: int = 0
    after: tuple[str, ...] = ()
    finished: bool = False
    """Done, and its work is on the target for others to build on."""
    on_branch: bool = False
    """Done, and not merged yet."""
    daemon_may_run: bool = True
    retry_at: datetime | None = None
    place: tuple[str, str] = ("", "")
    """The repository and the target."""
    paths: tuple[str, ...] = ()
    threads: tuple[str, ...] = ()
    commit: str | None = None
    published: str | None = None
    ended_at: datetime | None = None
    edits: int = 0
    """Changes when a person changes its words or its assignee, so that a cache of the board reads it again."""


class Ticket(Frozen):
    id: str
    order: Order
    mandate: Mandate
    opened_at: datetime
    status: Status
    reason: str = ""
    after: tuple[str, ...] = ()
    priority: int = 0
    assignee: str | None = None
    """A person. None for an agent."""
    foreground: bool = False
    edits: int = 0
    dropped: bool = False
    marked_done_by: str | None = None
    rating: events.Rated | None = None
    attempt: int = 0
    worker: str = ""
    ended_at: datetime | None = None
    retry_at: datetime | None = None
    stop_reason: str | None = None
    """Set once someone has asked for it to stop."""
    question: Question | None = None
    thread: str | None = None
    """The thread in which it was requested."""
    reply_to: str | None = None
    held_by: tuple[str, ...] = ()
    """Open blockers on a service's own board that have no ticket here."""
    heard: int = 0
    follow_ups: int = 0
    unread_request: bool = False
    ci_rounds: int = 0
    pull_request: events.Published | None = None
    delivered_on: str | None = None
    """The branch that holds its delivered work, until that is merged."""
    delivered: bool = False
    branch: str | None = None
    commit: str | None = None
    commits: tuple[str, ...] = ()
    """All that it delivered, the oldest first."""
    report: str | None = None
    undone_by: str | None = None
    """The commit that reverted `commits`."""
    files: tuple[str, ...] = ()
    """Of the whole ticket, as `size` is."""
    size: Size | None = None
    criteria: Criteria = Criteria()
    caveats_by_criterion: dict[str, tuple[Caveat, ...]] = {}  # noqa: RUF012 (pydantic copies defaults)
    probes: Probes = Probes()
    contenders: tuple[Contender, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    cannot_start: bool = False
    usage_by_agent: dict[str, Usage] = {}  # noqa: RUF012 (pydantic copies defaults)
    unpriced_tokens: int = 0
    """Of the replies with no cost, leaving out those read from a cache."""
    seconds: float = 0
    outcomes: tuple[Outcome, ...] = ()
    """Once delivered work is followed up: the first request's outcome, then each follow-up's."""
    before_follow_up: Snapshot | None = None
    """What the ticket goes back to if the follow-up under way does not land."""
    unfinished: Snapshot | None = None
    """Where a follow-up that failed or was stopped left off. The ticket itself is done."""

    @classmethod
    def open(cls, id: str, opened: events.Opened, at: datetime) -> Self:
        status: Status = "draft" if opened.draft else "todo"
        given = {name: value for name, value in opened if name in cls.model_fields}
        return cls(id=id, opened_at=at, status=status, reply_to=opened.thread, **given)

    @property
    def global_id(self) -> str:
        """An id for use on other services. `id` alone is not unique, as every store counts from 1."""
        return f"{self.id}-{self.opened_at:%Y%m%d%H%M%S%f}"

    @property
    def is_live(self) -> bool:
        return self.status not in ("done", "failed", "stopped")

    @property
    def latest(self) -> Self:
        """The ticket as its latest request left it. It differs only after a follow-up that failed or was stopped."""
        if self.unfinished is None:
            return self
        return self.model_copy(update={**dict(self.unfinished), "status": self.outcomes[-1].status, "unfinished": None})

    @property
    def can_be_dropped(self) -> bool:
        return self.on_board and not self.attempt and self.status in ("draft", "stopped")

    @property
    def threads(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.thread, self.pull_request.thread if self.pull_request else None)))

    def events_for_request(self, heard: events.Heard) -> list[events.Event]:
        """Returns the events that add a request to the ticket. One that has ended goes back on the board."""
        return [heard] if self.is_live else [heard, events.FollowedUp(by=heard.by, text=heard.text)]

    def events_to_stop(self, by: str, reason: str) -> list[events.Event]:
        """Returns the events that stop the ticket. A running one then ends by itself, and keeps its work."""
        if not self.is_live or (self.status == "running" and self.stop_reason):
            return []
        ended = [] if self.status == "running" else [events.Ended(status="stopped", reason=reason)]
        return [events.StopRequested(by=by, reason=reason), *ended]

    @property
    def title(self) -> str:
        return self.order.title or headline(self.order.request, 200)

    @property
    def on_board(self) -> bool:
        return self.order.mode in ("manager", "coder")

    @property
    def card(self) -> Card:
        done_by_agent = self.status == "done" and not self.marked_done_by
        on_branch = done_by_agent and self.delivered_on is not None
        # Work on the board outlives its terminal. A chat or a plan that was started in one does not.
        needs_terminal = self.foreground and not (self.on_board and self.attempt)
        return Card(
            id=self.id,
            status=self.status,
            attempt=self.attempt,
            priority=self.priority,
            after=self.after,
            finished=self.status == "done" and not on_branch and not (done_by_agent and self.undone_by),
            on_branch=on_branch,
            daemon_may_run=not (self.assignee or self.held_by or needs_terminal or self.order.mode == "panel"),
            retry_at=self.retry_at,
            place=(self.order.repo, self.order.target),
            paths=() if self.mandate.read_only else self.mandate.paths,
            threads=self.threads,
            commit=self.commit,
            published=self.pull_request.commit if self.pull_request else None,
            ended_at=self.ended_at,
            edits=self.edits,
        )

    @property
    def caveats(self) -> tuple[Caveat, ...]:
        return tuple(caveat for each in self.caveats_by_criterion.values() for caveat in each)

    @property
    def usage(self) -> Usage:
        return sum(self.usage_by_agent.values(), Usage())

    @property
    def is_over_rules_cost(self) -> bool:
        """A rule's cost limit holds for the ticket's whole life, so it can call no model again."""
        spent = (self.usage.cost_usd or 0) + self.unpriced_tokens / UNPRICED_TOKENS_PER_DOLLAR
        return bool(self.mandate.cost_usd and spent >= self.mandate.cost_usd)

    def apply(self, event: events.Event, at: datetime) -> Self:
        goes_on = isinstance(event, events.Approved | events.Resumed | events.Claimed | events.FollowedUp)
        ticket = self.latest if goes_on else self
        if isinstance(event, events.FollowedUp):
            ticket = ticket._with_follow_up(event)
        changes = ticket._work_changes(event) or ticket._lifecycle_changes(event, at)
        changes = changes or ticket._board_changes(event) or ticket._draft_changes(event, at)
        changes = changes or ticket._thread_changes(event)
        if not changes:
            return ticket
        ticket = ticket.model_copy(update=changes)
        return ticket._with_outcome(event) if ticket.before_follow_up and not ticket.unfinished else ticket

    def _with_follow_up(self, asked: events.FollowedUp) -> Self:
        """A follow-up to delivered work starts with no evidence, so that its outcome shows only its own."""
        before = self.before_follow_up or (self._snapshot() if self.delivered and self.on_board else None)
        if before is None:
            return self
        own = {name: getattr(self, name) for name in Outcome.model_fields.keys() - {"by", "request"}}
        first = Outcome(by=self.mandate.requester, request=self.order.request, **own)
        outcomes = (*(self.outcomes or [first]), Outcome(by=asked.by, request=redacted(asked.text)))
        return self.model_copy(update={"before_follow_up": before, "outcomes": outcomes, **_NO_EVIDENCE})

    def _with_outcome(self, event: events.Event) -> Self:
        """Updates the follow-up's outcome. If it has ended with nothing delivered, the ticket is done again."""
        *earlier, outcome = self.outcomes
        own: dict[str, object] = {name: getattr(self, name) for name in ("status", "reason", "criteria", "caveats")}
        if isinstance(event, events.Kept | events.Delivered) and event.changes:
            own |= {"branch": event.branch, "files": event.changes.own.paths, "size": event.changes.own.size}
        if isinstance(event, events.Delivered):
            own["commit"] = event.commit
        elif isinstance(event, events.Replied):
            own["usage"] = outcome.usage + event.reply.usage
        changes: dict[str, object] = {"outcomes": (*earlier, outcome.model_copy(update=own))}
        if self.status == "done" or (self.delivered and not self.is_live):
            changes["before_follow_up"] = None
        elif self.before_follow_up and not self.is_live:
            changes |= {**dict(self.before_follow_up), "status": "done", "unfinished": self._snapshot()}
        return self.model_copy(update=changes)

    def _snapshot(self) -> Snapshot:
        return Snapshot(**{name: getattr(self, name) for name in Snapshot.model_fields})

    def _lifecycle_changes(self, event: events.Event, at: datetime) -> dict[str, object]:
        match event:
            case events.Approved() | events.FollowedUp():
                again = {"follow_ups": self.follow_ups + isinstance(event, events.FollowedUp)}
                marked = {"marked_done_by": self.marked_done_by if self.before_follow_up else None}
                return self._transition("todo") | {"delivered": False} | marked | again
            case events.Resumed():
                return self._resumed(event)
            case events.Claimed():
                fresh = {
                    "attempt": self.attempt + 1,
                    "worker": event.worker,
                    "stop_reason": self.stop_reason if self.status == "running" else None,
                    "question": None,
                }
                return self._transition("running") | fresh
            case events.Mandated():
                return {"mandate": event.mandate}
            case events.Asked():
                return {"question": event.question}
            case events.Answered():
                return self._transition("todo") | {"question": None}
            case events.StopRequested():
                return {"stop_reason": event.reason or f"stopped by {event.by}"}
            case events.Ended():
                question = self.question if event.status == "waiting" else None
                totals = {"question": question, "seconds": self.seconds + event.seconds}
                times = {"ended_at": at, "retry_at": event.retry_at, "cannot_start": event.cannot_start}
                return self._transition(event.status, event.reason) | totals | times
            case events.Undone():
                return {"undone_by": event.commit, "marked_done_by": None, "delivered_on": None, **_NO_FOLLOW_UP}
        return {}

    def _resumed(self, event: events.Resumed) -> dict[str, object]:
        order: dict[str, object] = {"model": event.model, "executor_model": None} if event.model else {}
        order |= {"checks_detected": False} if event.checks else {}
        return (self._transition("todo") if self.status != "todo" else {}) | {
            "order": self.order.model_copy(update=order),
            "left_out": () if event.checks else self.left_out,
            "foreground": event.foreground,
            "question": None,
            "cannot_start": False,
        }

    def _board_changes(self, event: events.Event) -> dict[str, object]:
        match event:
            case events.Prioritised():
                return {"priority": event.priority}
            case events.Assigned():
                return {"assignee": event.person, "edits": self.edits + 1}
            case events.Rated():
                return {"rating": event}
            case events.Reordered():
                return {"after": event.after, "held_by": event.held_by}
            case events.MarkedDone():
                done = {"status": "done", "reason": f"marked done by {event.by}", "marked_done_by": event.by}
                return {**done, "dropped": False, "question": None, "retry_at": None, "delivered_on": None}
            case events.Merged():
                return self._as_merged() | {"delivered_on": None, "commit": event.commit or self.commit}
        return {}

    def _as_merged(self) -> dict[str, object]:
        merged = Criterion(ok=True, evidence=self.order.target)

        def criteria_of(work: Ticket | Outcome | Snapshot) -> dict[str, object]:
            return {"criteria": work.criteria.model_copy(update={"merged": merged})}

        before = self.before_follow_up
        outcomes = (each.model_copy(update=criteria_of(each)) if each.commit else each for each in self.outcomes)
        return {
            **(criteria_of(self) if self.delivered or not before else {}),
            "before_follow_up": before and before.model_copy(update=criteria_of(before)),
            "outcomes": tuple(outcomes),
        }

    def _draft_changes(self, event: events.Event, at: datetime) -> dict[str, object]:
        match event:
            case events.Edited():
                order = self.order.rewritten(event.request, paths_changed=event.paths != self.mandate.paths)
                terms = {"paths": event.paths, "checks": event.checks, "acceptance": event.acceptance}
                return {"order": order, "mandate": self.mandate.model_copy(update=terms), "edits": self.edits + 1}
            case events.Dropped():
                ended = {"status": "stopped", "reason": f"dropped by {event.by}", "ended_at": at}
                return {**ended, "dropped": True, "edits": self.edits + 1}
            case events.Restored():
                return {"status": "draft", "reason": "", "ended_at": None, "dropped": False}
        return {}

    def _thread_changes(self, event: events.Event) -> dict[str, object]:
        match event:
            case events.Heard():
                return {
                    "heard": self.heard + 1,
                    "unread_request": self.unread_request or event.standing != "context",
                    "ci_rounds": self.ci_rounds + (event.standing == "ci"),
                    "reply_to": event.thread or self.reply_to,
                }
            case events.Prompted() if event.relays:
                return {"unread_request": False}
            case events.Published():
                return {"pull_request": event}
        return {}

    def _work_changes(self, event: events.Event) -> dict[str, object]:
        match event:
            case events.Replied():
                return self._spend(event.agent, event.reply.usage)
            case events.Contended(event=events.Replied() as replied):
                return self._spend(contender_name(event.contender), replied.reply.usage)
            case events.ContenderChanged():
                by_number = {contender.number: contender for contender in (*self.contenders, event.contender)}
                order = self.order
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
                criteria = self.criteria.model_copy(update={event.name: event.criterion})
                caveats = self.caveats_by_criterion | {event.name: event.caveats}
                return {"criteria": criteria, "caveats_by_criterion": caveats}
            case events.Delivered():
                places = {"commit": event.commit, "branch": event.branch, "delivered_on": event.branch}
                earlier = self.commits or tuple(filter(None, [self.commit]))  # 0.1.0 stored only the last.
                staying = earlier[:-1] if self.delivered_on and not event.on_top else earlier
                commits = (*staying, event.commit) if event.commit else self.commits
                done = {"delivered": True, "report": event.report, "commits": commits, "marked_done_by": None}
                return {**done, **places, **_figures(event.changes)}
        return {}

    def _spend(self, agent: str, usage: Usage) -> dict[str, object]:
        unpriced = usage.tokens - usage.cached_tokens if usage.cost_usd is None else 0
        by_agent = self.usage_by_agent | {agent: self.usage_by_agent.get(agent, Usage()) + usage}
        return {"usage_by_agent": by_agent, "unpriced_tokens": self.unpriced_tokens + unpriced}

    def _transition(self, status: Status, reason: str = "") -> dict[str, object]:
        if status not in _TRANSITIONS[self.status]:
            raise RemitError(f"{self.id} is {self.status}, so it cannot become {status}.")
        return {"status": status, "reason": reason, "retry_at": None, "dropped": False}


def _figures(changes: Changes | None) -> dict[str, object]:
    return {"files": changes.whole.paths, "size": changes.whole.size} if changes else {}
