"""What a ticket is opened from: a task, who asks for it, and its place on the board."""

from collections.abc import Sequence
from dataclasses import dataclass

from remit.domain.actions import Action
from remit.domain.check import Check
from remit.domain.mandate import Delivery, Land
from remit.domain.order import Mode, SandboxChoice
from remit.settings.intake import Rule


@dataclass(frozen=True)
class Upload:
    name: str
    data: bytes


@dataclass(frozen=True)
class Task:
    """A request and its options, as given."""

    request: str
    repo: str = "."
    target: str | None = None
    in_pull_request: bool = False
    """The target is a pull request's branch, on the forge."""
    scope: Sequence[str] = ()
    deny: Sequence[str] = ()
    checks: Sequence[str | Check] = ()
    allow: Sequence[Action] = ()
    no_check: bool = False
    deliver: Delivery = "merge"
    land: Land | None = None
    """By default, the repository's."""
    best_of: int | None = None
    contenders: Sequence[str] = ()
    mode: Mode = "manager"
    template: str | None = None
    model: str | None = None
    sandbox: SandboxChoice = "auto"
    reviewer: str | None = None
    review_panel: bool = False
    agent: str | None = None
    title: str = ""
    context: str = ""
    issues: tuple[str, ...] = ()
    attachments: Sequence[Upload] = ()
    guidance: str = ""
    acceptance: tuple[str, ...] = ()
    prepare: tuple[str, ...] | None = None
    """With `carry`, in place of the repository's own."""
    carry: tuple[str, ...] | None = None


@dataclass(frozen=True)
class RuleMatch:
    """The rule that admitted a trigger."""

    rule: Rule
    trigger: str
    policy_version: str


@dataclass(frozen=True)
class Requester:
    name: str
    origin: str
    """The way in, such as `cli`, `web` or `github`."""
    admitted_by: RuleMatch | None = None
    """None for the user, and for those who hold a token of theirs."""


@dataclass(frozen=True)
class Scheduling:
    after: Sequence[str] = ()
    priority: int = 0
    assignee: str | None = None
    """A person. None for an agent."""
    draft: bool = False
    foreground: bool = False
    """The caller runs it, so a daemon leaves it alone until that has begun."""
    thread: str | None = None
    held_by: tuple[str, ...] = ()


ON_BOARD, FOREGROUND = Scheduling(), Scheduling(foreground=True)
