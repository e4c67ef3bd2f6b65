"""Messages to and from a model, independent of the provider."""

from typing import Literal, Self

from pydantic import JsonValue

from remit.domain.frozen import Frozen


class Usage(Frozen):
    input_tokens: int = 0
    """All input tokens, including cached ones."""
    output_tokens: int = 0
    cached_tokens: int = 0
    cost_usd: float | None = None
    """None where no price is known."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: Self) -> Self:
        costs = [cost for cost in (self.cost_usd, other.cost_usd) if cost is not None]
        return type(self)(
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            cost_usd=sum(costs) if costs else None,
        )


class Image(Frozen):
    media_type: str
    base64: str


class Prompt(Frozen):
    """A message from the host."""

    role: Literal["user"] = "user"
    text: str
    images: tuple[Image, ...] = ()


class ToolCall(Frozen):
    id: str
    """Never empty, and unique in its conversation."""
    name: str
    arguments: str
    """As the model wrote them, which may be broken JSON."""


class Reply(Frozen):
    """A message from the model."""

    role: Literal["assistant"] = "assistant"
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    cut_off: bool = False
    """The output limit ended the reply, so its last call cannot be trusted."""
    model: str = ""
    usage: Usage = Usage()
    native: JsonValue = None
    """What the provider needs back beside `text` and `calls`: reasoning, signatures, item ids."""


class ToolResult(Frozen):
    role: Literal["tool"] = "tool"
    call_id: str
    name: str
    text: str
    ok: bool = True
    image: Image | None = None


Message = Prompt | Reply | ToolResult


def images_of(message: Message) -> tuple[Image, ...]:
    if isinstance(message, ToolResult) and message.image:
        return (message.image,)
    return message.images if isinstance(message, Prompt) else ()


class ToolSpec(Frozen):
    name: str
    description: str
    parameters: dict[str, JsonValue]
    """A JSON Schema."""


class Request(Frozen):
    system: str
    messages: tuple[Message, ...]
    tools: tuple[ToolSpec, ...] = ()
    form: bool = False
    """The one tool is a form that the model must fill in."""
