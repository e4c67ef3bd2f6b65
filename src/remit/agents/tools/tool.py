"""A tool is typed arguments, and what to do with them."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from remit.agents.function import Function
from remit.agents.tools.executor_tools import ExecutorTools
from remit.domain.conversation import Image
from remit.domain.events import Event


@dataclass(frozen=True)
class Outcome:
    text: str
    ok: bool = True
    image: Image | None = None
    events: tuple[Event, ...] = ()
    """Stored with the result, both or neither."""


class Tool(Function):
    repeatable: ClassVar[bool] = False
    """Whether a call that was interrupted may simply run again."""
    parallel: ClassVar[bool] = False
    """Whether such calls in one reply run at the same time."""

    @abstractmethod
    async def run(self, desk: ExecutorTools, key: str) -> Outcome:
        """Raise ToolError for what the model can mend. `key` names this call, the same after a resume."""
