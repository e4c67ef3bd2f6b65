"""A ticket's life, from its opening to its end."""

from datetime import datetime
from typing import Literal

from remit.domain.frozen import Frozen
from remit.domain.mandate import Mandate
from remit.domain.order import Order
from remit.domain.question import Question


class Opened(Frozen):
    kind: Literal["opened"] = "opened"
    order: Order
    mandate: Mandate
    draft: bool = False
    after: tuple[str, ...] = ()
    priority: int = 0
    assignee: str | None = None
    thread: str | None = None
    held_by: tuple[str, ...] = ()
    foreground: bool = False
    """A person runs it from a terminal, so a daemon leaves it alone until that has begun."""


class Approved(Frozen):
    """A draft, or a ticket that had ended, may run."""

    kind: Literal["approved"] = "approved"
    by: str


class Resumed(Frozen):
    """A person put a ticket that had ended or paused back to work."""

    kind: Literal["resumed"] = "resumed"
    by: str
    model: str | None = None
    checks: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()
    """The `Mandated` event before this one has these two."""
    foreground: bool = False

    @property
    def changes_mandate(self) -> bool:
        return bool(self.checks or self.allow)


class Claimed(Frozen):
    kind: Literal["claimed"] = "claimed"
    worker: str = ""


class Mandated(Frozen):
    kind: Literal["mandated"] = "mandated"
    mandate: Mandate
    difference: str = ""
    """What a change of policy took away."""


class Asked(Frozen):
    kind: Literal["asked"] = "asked"
    question: Question


class Answered(Frozen):
    kind: Literal["answered"] = "answered"
    key: str
    by: str
    text: str
    choice: str | None = None
    draft: str | None = None
    """The ticket that Defer made."""
    message: str | None = None
    """With an approval, the commit message to use in place of the one shown."""


class StopRequested(Frozen):
    kind: Literal["stop_requested"] = "stop_requested"
    by: str
    reason: str = ""


class Ended(Frozen):
    """The end of one attempt."""

    kind: Literal["ended"] = "ended"
    status: Literal["todo", "waiting", "done", "failed", "stopped"]
    reason: str = ""
    seconds: float = 0
    retry_at: datetime | None = None
    """When a daemon tries a waiting ticket again."""
    cannot_start: bool = False
    """The project's set-up did not work."""


class FollowedUp(Frozen):
    """More for a ticket that had ended."""

    kind: Literal["followed_up"] = "followed_up"
    by: str
    text: str


class MemoryProposed(Frozen):
    kind: Literal["memory_proposed"] = "memory_proposed"
    memory: str
    text: str


class Undone(Frozen):
    kind: Literal["undone"] = "undone"
    commit: str
    by: str


class Entered(Frozen):
    kind: Literal["entered"] = "entered"
    phase: str


class Noted(Frozen):
    kind: Literal["noted"] = "noted"
    text: str
