"""A ticket's state, computed from its events."""

from datetime import datetime
from typing import Literal, NamedTuple, Self

from remit.domain import events
from remit.domain.caveats import Caveat
from remit.domain.check import LeftOut
from remit.domain.contender import Contender, contender_name
from remit.domain.conversation import Usage
from remit.domain.criteria import Criteria, Criterion
from remit.domain.errors import RemitError
from remit.domain.frozen import Frozen
from remit.domain.mandate import Mandate
from remit.domain.order import Order
from remit.domain.probes import Probes
from remit.domain.question import Question
from remit.domain.wording import headline

Status = Literal["draft", "todo", "running", "waiting", "done", "failed", "stopped"]

EXECUTOR = "executor"

_TRANSITIONS: dict[Status, tuple[Status, ...]] = {
    "draft": ("todo", "stopped"),
    "todo": ("running", "stopped"),
    "running": ("todo", "running", "waiting", "done", "failed", "stopped"),
    "waiting": ("todo", "running", "stopped"),
    "failed": ("todo", "running"),
    "stopped": ("todo", "running"),
    "done": ("todo",),
}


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
    """The commit that reverted `commit`."""
    files: tuple[str, ...] = ()
    criteria: Criteria = Criteria()
    caveats_by_criterion: dict[str, tuple[Caveat, ...]] = {}  # noqa: RUF012 (pydantic copies defaults)
    probes: Probes = Probes()
    contenders: tuple[Contender, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    cannot_start: bool = False
    usage_by_agent: dict[str, Usage] = {}  # noqa: RUF012 (pydantic copies defaults)
    seconds: float = 0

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
        return bool(self.mandate.cost_usd and (self.usage.cost_usd or 0) >= self.mandate.cost_usd)

    def apply(self, event: events.Event, at: datetime) -> Self:
        changes = self._work_changes(event) or self._lifecycle_changes(event, at)
        changes = changes or self._board_changes(event) or self._thread_changes(event)
        return self.model_copy(update=changes) if changes else self

    def _lifecycle_changes(self, event: events.Event, at: datetime) -> dict[str, object]:
        match event:
            case events.Approved() | events.FollowedUp():
                again = {"follow_ups": self.follow_ups + isinstance(event, events.FollowedUp)}
                return self._transition("todo") | {"delivered": False, "marked_done_by": None} | again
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
                return {"undone_by": event.commit, "marked_done_by": None}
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
                return {"assignee": event.person}
            case events.Rated():
                return {"rating": event}
            case events.Reordered():
                return {"after": event.after, "held_by": event.held_by}
            case events.MarkedDone():
                done = {"status": "done", "reason": f"marked done by {event.by}", "marked_done_by": event.by}
                return {**done, "question": None, "retry_at": None, "delivered_on": None}
            case events.Merged():
                merged = Criterion(ok=True, evidence=self.order.target)
                criteria = self.criteria.model_copy(update={"merged": merged})
                return {"criteria": criteria, "delivered_on": None, "commit": event.commit or self.commit}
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
                return {"criteria": Criteria(), "caveats_by_criterion": {}, "probes": Probes()}
            case events.SetUpProven():
                return {"left_out": event.left_out}
            case events.Kept():
                return {"branch": event.branch, "files": event.files}
            case events.Measured():
                criteria = self.criteria.model_copy(update={event.name: event.criterion})
                caveats = self.caveats_by_criterion | {event.name: event.caveats}
                return {"criteria": criteria, "caveats_by_criterion": caveats}
            case events.Delivered():
                places = {"commit": event.commit, "branch": event.branch, "delivered_on": event.branch}
                earlier = self.commits[:-1] if self.delivered_on else self.commits  # An unmerged one is replaced.
                commits = (*earlier, event.commit) if event.commit else self.commits
                return {"delivered": True, "report": event.report, "commits": commits, **places}
        return {}

    def _spend(self, agent: str, usage: Usage) -> dict[str, object]:
        return {"usage_by_agent": self.usage_by_agent | {agent: self.usage_by_agent.get(agent, Usage()) + usage}}

    def _transition(self, status: Status, reason: str = "") -> dict[str, object]:
        if status not in _TRANSITIONS[self.status]:
            raise RemitError(f"{self.id} is {self.status}, so it cannot become {status}.")
        return {"status": status, "reason": reason, "retry_at": None}
