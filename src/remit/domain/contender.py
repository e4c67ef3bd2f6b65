"""One of the independent attempts that `--best-of` makes at a ticket."""

from typing import Literal

from remit.domain.caveats import Caveat
from remit.domain.frozen import Frozen

AGENT_PREFIX = "agent:"
MAX_CONTENDERS = 8


class Contender(Frozen):
    number: int
    """From 1."""
    executor: str
    """A model, or `agent:NAME`."""
    outcome: Literal["working", "dropped", "passed", "chosen"] = "working"
    reason: str = ""
    """Why it was dropped, or why it was chosen."""
    branch: str | None = None
    commit: str | None = None
    files: tuple[str, ...] = ()
    added: int = 0
    removed: int = 0
    diff: str | None = None
    """A blob id."""
    checks: str = ""
    caveats: tuple[Caveat, ...] = ()
    on_rivals_tests: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)
    """By a rival's number, how that one's changed tests did on this one's code."""


def contender_name(number: int) -> str:
    """Its key in a ticket's `usage_by_agent`."""
    return f"contender-{number}"
