"""Events of an agent's conversation."""

from typing import Literal

from pydantic import Field, JsonValue

from remit.domain.attachment import Attachment
from remit.domain.conversation import Reply, ToolCall, ToolResult
from remit.domain.frozen import Frozen


class AgentEvent(Frozen):
    agent: str


class Spawned(AgentEvent):
    """A sub-agent started."""

    kind: Literal["spawned"] = "spawned"
    parent: str
    key: str
    task: str
    paths: tuple[str, ...]
    model: str
    result_schema: dict[str, JsonValue] | None = None


class Returned(AgentEvent):
    """A sub-agent ended."""

    kind: Literal["returned"] = "returned"
    ok: bool


class Prompted(AgentEvent):
    """The host sent the agent a message."""

    kind: Literal["prompted"] = "prompted"
    text: str
    relays: int = 0
    """How many `Heard` messages the prompt contains."""
    updates: bool = False
    """Whether it tells the Executor of all that changed while it was not running."""
    instructions: dict[str, str] = Field(default_factory=dict)
    """As in `ToolEnded`."""
    images: tuple[Attachment, ...] = ()


class Replied(AgentEvent):
    kind: Literal["replied"] = "replied"
    reply: Reply


class Retrying(AgentEvent):
    """A model call failed, and will be tried again after `seconds`."""

    kind: Literal["retrying"] = "retrying"
    cause: str
    seconds: float


class ToolStarted(AgentEvent):
    kind: Literal["tool_started"] = "tool_started"
    call: ToolCall


class ToolEnded(AgentEvent):
    kind: Literal["tool_ended"] = "tool_ended"
    result: ToolResult
    instructions: dict[str, str] = Field(default_factory=dict)
    """By path, the instruction files that the agent is shown after the result."""


class Filled(AgentEvent):
    """A model gave a valid answer to a form. The answer is reused for the same `key`."""

    kind: Literal["filled"] = "filled"
    form: str
    key: str
    answer: dict[str, JsonValue]


class Folded(AgentEvent):
    """Tool calls and results before message `end` were replaced by references to files in `folder`."""

    kind: Literal["folded"] = "folded"
    end: int
    folder: str
    instruction_tokens: int = 0
    """The room for instruction files that those messages held. They move to the first message."""
    outlines: bool = False
    """The turns that an earlier event had folded were replaced by a line each."""


class Summarised(AgentEvent):
    """Everything between the request and message `end` was replaced by the summary `text`."""

    kind: Literal["summarised"] = "summarised"
    end: int
    text: str
    instruction_tokens: int = 0
    """As in `Folded`."""


class Finished(AgentEvent):
    """An agent called `finish`. This is only its claim: the gate decides."""

    kind: Literal["finished"] = "finished"
    summary: str
    evidence: tuple[str, ...] = ()
    confidence: str | None = None
    message: str = ""
    """The commit message, where it differs from the summary."""
    notes: tuple[str, ...] = ()
    """What the user should know."""

    @property
    def commit_text(self) -> str:
        return self.message or self.summary


class Worked(Frozen):
    """Working time, which counts against `limits.minutes`."""

    kind: Literal["worked"] = "worked"
    seconds: float
