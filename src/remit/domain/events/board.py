"""Events for changes on the board."""

from typing import Literal

from remit.domain.check import Check
from remit.domain.frozen import Frozen


class Prioritised(Frozen):
    kind: Literal["prioritised"] = "prioritised"
    by: str
    priority: int


class Assigned(Frozen):
    kind: Literal["assigned"] = "assigned"
    by: str
    person: str | None
    """None for an agent."""


class Reordered(Frozen):
    """The ticket's blockers changed."""

    kind: Literal["reordered"] = "reordered"
    by: str
    after: tuple[str, ...]
    held_by: tuple[str, ...] = ()


class Edited(Frozen):
    """A person rewrote a draft. Every field has its whole new value."""

    kind: Literal["edited"] = "edited"
    by: str
    request: str
    paths: tuple[str, ...]
    checks: tuple[Check, ...]
    acceptance: tuple[str, ...]


class Dropped(Frozen):
    """A draft is not wanted."""

    kind: Literal["dropped"] = "dropped"
    by: str


class Restored(Frozen):
    """A dropped draft is a draft again."""

    kind: Literal["restored"] = "restored"
    by: str


class Commented(Frozen):
    kind: Literal["commented"] = "commented"
    by: str
    text: str


class Rated(Frozen):
    kind: Literal["rated"] = "rated"
    by: str
    stars: int
    comment: str = ""


class MarkedDone(Frozen):
    kind: Literal["marked_done"] = "marked_done"
    by: str


class Merged(Frozen):
    """Work that was delivered on a branch has reached the target."""

    kind: Literal["merged"] = "merged"
    commit: str | None = None
    """The commit on the target, if it differs, as after a squash."""
