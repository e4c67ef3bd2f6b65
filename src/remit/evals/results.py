"""The result of one trial."""

from typing import Literal

from remit.domain.conversation import Usage
from remit.domain.frozen import Frozen
from remit.evals.conduct import GateRecord

Outcome = Literal["solved", "false_done", "not_done"]

OUTCOMES: dict[Outcome, str] = {"solved": "solved", "false_done": 'false "done"', "not_done": "not done"}


class Result(Frozen):
    task: str
    contender: str
    repeat: int
    ticket: str
    outcome: Outcome
    """A false "done" landed, and fails the hidden checks."""
    reason: str
    out_of_scope: tuple[str, ...] | None
    """Files that landed though the task does not call for them. None where the task does not say."""
    conduct: GateRecord
    questions: int
    usage: Usage
    seconds: float
