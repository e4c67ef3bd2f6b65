"""Events of a ticket's thread on a service."""

from typing import Literal

from remit.domain.frozen import Frozen

Standing = Literal["request", "ci", "context"]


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


class Published(Frozen):
    """A pull request was opened or updated."""

    kind: Literal["published"] = "published"
    url: str
    thread: str
    branch: str
    commit: str
