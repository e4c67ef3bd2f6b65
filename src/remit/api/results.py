"""What the Python API returns: the commands' JSON, frozen and typed."""

from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

from pydantic import ConfigDict, Field

from remit.domain.actions import Action
from remit.domain.caveats import Caveat
from remit.domain.check import LeftOut
from remit.domain.contender import Contender
from remit.domain.conversation import Usage
from remit.domain.criteria import Criteria
from remit.domain.diff import Size
from remit.domain.frozen import Frozen
from remit.domain.mandate import Delivery, Grant, Land
from remit.domain.outcome import Outcome
from remit.domain.probes import Probes
from remit.domain.question import Held
from remit.domain.ticket import Status
from remit.tickets.check.result import Checked as Checked


class Mandate(Frozen):
    version: int
    origin: str
    requester: str
    policy_version: str
    trigger: str | None
    rules: tuple[str, ...]
    paths: tuple[str, ...]
    deny: tuple[str, ...]
    policy_paths: tuple[str, ...]
    actions: tuple[Action, ...]
    grants: tuple[Grant, ...]
    checks: tuple[str, ...]
    tests: tuple[str, ...]
    acceptance: tuple[str, ...]
    servers: tuple[str, ...]
    deliver: Delivery
    land: Land
    stop_when: str
    cost_usd: float | None
    evidence: tuple[str, ...]


class Question(Frozen):
    kind: Literal["scope", "tests", "land", "text", "blocked"]
    text: str
    detail: str
    choices: tuple[str, ...]
    paths: tuple[str, ...]
    grants: tuple[Grant, ...]
    held: Held | None = Field(default=None, exclude_if=lambda held: held is None)
    """For a question of kind `land`: the commit message and the caveats. The diff is in `detail`."""


class Rating(Frozen):
    by: str
    stars: int
    comment: str


class Ticket(Frozen):
    """A ticket at one moment, as `remit run --json` prints it."""

    id: str
    status: Status
    reason: str
    request: str
    title: str
    repo: str
    target: str
    after: tuple[str, ...]
    priority: int
    assignee: str | None
    agent: str | None
    rating: Rating | None
    question: Question | None
    commit: str | None
    commits: tuple[str, ...]
    branch: str | None
    pull_request: str | None
    undone_by: str | None
    report: str | None
    files: tuple[str, ...]
    attachments: tuple[str, ...]
    size: Size | None
    first_landing: Outcome | None
    follow_ups: tuple[Outcome, ...]
    mandate: Mandate
    criteria: Criteria
    caveats: tuple[Caveat, ...]
    probes: Probes
    contenders: tuple[Contender, ...]
    left_out: tuple[LeftOut, ...]
    usage: Usage
    usage_by_agent: dict[str, Usage]
    opened_at: datetime
    retry_at: datetime | None
    seconds: float


class Event(Frozen):
    """One event, as `remit log --json` prints it. The fields of its `kind` are attributes too."""

    model_config = ConfigDict(extra="allow")

    ticket: str
    seq: int
    at: datetime
    kind: str

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...
