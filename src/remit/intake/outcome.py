"""What is decided for an event."""

from collections.abc import Callable
from dataclasses import dataclass

from remit.domain.trigger import Decision


@dataclass(frozen=True)
class Outcome:
    decision: Decision
    reason: str
    rule: str | None = None
    effect: Callable[[], str | None] | None = None
    """Runs only in mode `auto`, in the transaction that records the decision. Returns the ticket concerned."""
