"""The base of all tools: typed arguments, and a method that runs them."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

from remit.agents.function import Function
from remit.agents.tools.executor_tools import ExecutorTools
from remit.domain.conversation import Image
from remit.domain.errors import ToolError
from remit.domain.events import Event
from remit.domain.scope import clean_glob


@dataclass(frozen=True)
class Outcome:
    text: str
    ok: bool = True
    image: Image | None = None
    events: tuple[Event, ...] = ()
    """Stored in the same transaction as the result."""


class Tool(Function):
    repeatable: ClassVar[bool] = False
    """Whether a call that was interrupted may simply run again."""
    parallel: ClassVar[bool] = False
    """Whether such calls in one reply run at the same time."""

    @property
    def claims_done(self) -> bool:
        """Such a call is refused beside one that failed, as the model has not seen that failure yet."""
        return False

    @abstractmethod
    async def run(self, tools: ExecutorTools, key: str) -> Outcome:
        """Raises ToolError for what the model can fix. `key` identifies this call, and is the same after a resume."""


def clean_globs(globs: Iterable[str]) -> tuple[str, ...]:
    try:
        return tuple(map(clean_glob, globs))
    except ValueError as error:
        raise ToolError(str(error)) from None
