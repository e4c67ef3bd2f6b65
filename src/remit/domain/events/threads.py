"""Events of a ticket's thread on a service."""

from typing import Literal

from remit.domain.code_review import InlinePost
from remit.domain.frozen import Frozen

Standing = Literal["request", "ci", "conflict", "context"]


class Heard(Frozen):
    """A later message arrived for the ticket. Only intake's rules can make it a `request`."""

    kind: Literal["heard"] = "heard"
    by: str
    standing: Standing
    text: str
    context: str = ""
    thread: str | None = None
    """Where to post the result from now on."""
    trigger: str | None = None
    inline: tuple[InlinePost, ...] = ()
    """A review's comments on lines, which each get a reply."""


class TargetMerged(Frozen):
    """The target was merged into a branch that has a person's commits. The work goes on top of that merge."""

    kind: Literal["target_merged"] = "target_merged"
    tip: str
    """The branch's, which stays there until the work lands."""
    commit: str


class Published(Frozen):
    """A pull request was opened or updated."""

    kind: Literal["published"] = "published"
    url: str
    thread: str
    branch: str
    commit: str
