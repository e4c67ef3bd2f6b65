"""A ticket's state. `transitions` computes it from the ticket's events."""

from datetime import datetime
from typing import NamedTuple, Self

from remit.domain import events
from remit.domain.caveats import Caveat
from remit.domain.check import LeftOut
from remit.domain.contender import Contender
from remit.domain.conversation import Usage
from remit.domain.criteria import Criteria
from remit.domain.diff import Size
from remit.domain.frozen import Frozen
from remit.domain.mandate import Mandate
from remit.domain.order import Order
from remit.domain.outcome import Outcome, Snapshot
from remit.domain.outcome import Status as Status
from remit.domain.probes import Probes
from remit.domain.question import Question
from remit.domain.wording import headline

EXECUTOR = "executor"
UNPRICED_TOKENS_PER_DOLLAR = 250_000
"""What a cost limit allows a model that has no price."""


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
    followed_up_at: datetime | None = None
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
    def requested_at(self) -> datetime:
        return self.followed_up_at or self.opened_at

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

    @property
    def published_branch(self) -> str | None:
        """The branch of its pull request, until that is merged."""
        return self.delivered_on if self.pull_request and self.pull_request.branch == self.delivered_on else None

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
