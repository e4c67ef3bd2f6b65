"""The parts of Feishu's JSON that Remit reads."""

from typing import Annotated, Any

from pydantic import AwareDatetime, ConfigDict, Field

from remit.channels.sparse import Sparse

# Ids go into the paths of later calls.
Id = Annotated[str, Field(pattern=r"^[\w-]{1,128}$")]


class Shape(Sparse):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    blanks = (None, "")


class UserId(Shape):
    open_id: str = ""


class Mention(Shape):
    key: str
    """What stands for it in the content: `@_user_1`."""
    id: UserId | str = ""
    name: str = ""

    @property
    def open_id(self) -> str:
        return self.id if isinstance(self.id, str) else self.id.open_id


class Element(Shape):
    tag: str
    text: str = ""
    href: str = ""
    user_id: str = ""
    user_name: str = ""
    style: tuple[str, ...] = ()


class Content(Shape):
    """Of a text message, or of a rich-text one."""

    text: str = ""
    title: str = ""
    content: tuple[tuple[Element, ...], ...] = ()


class Sender(Shape):
    sender_type: str = "user"
    sender_id: UserId = Field(default_factory=UserId)
    id: str = ""
    """Only in a message that was fetched: an open id, or an app's id."""


class Message(Shape):
    """As an event has it."""

    message_id: Id
    root_id: Id | None = None
    parent_id: Id | None = None
    chat_id: Id
    chat_type: str = "group"
    create_time: AwareDatetime | None = None
    message_type: str = ""
    content: str = ""
    mentions: tuple[Mention, ...] = ()


class Arrival(Shape):
    sender: Sender
    message: Message


class Recall(Shape):
    message_id: Id
    chat_id: str = ""


class Header(Shape):
    event_type: str = ""
    token: str = ""
    app_id: str = ""


class Envelope(Shape):
    header: Header = Field(default_factory=Header)
    event: dict[str, Any] = Field(default_factory=dict)
    encrypt: str = ""
    type: str = ""
    token: str = ""
    challenge: str = ""


class Body(Shape):
    content: str = ""


class Fetched(Shape):
    """A message as the API has it."""

    thread_id: str = ""
    chat_id: str = ""
    create_time: int = 0
    """In milliseconds."""
    deleted: bool = False
    msg_type: str = ""
    sender: Sender = Field(default_factory=Sender)
    body: Body = Field(default_factory=Body)
    mentions: tuple[Mention, ...] = ()


class Page(Shape):
    items: tuple[Fetched, ...] = ()
    has_more: bool = False
    page_token: str = ""


class Bot(Shape):
    open_id: str = ""
    app_name: str = ""


class Answer(Shape):
    code: int
    msg: str = ""
    data: Page = Field(default_factory=Page)
    bot: Bot = Field(default_factory=Bot)
    tenant_access_token: str = Field(default="", pattern="^[!-~]*$", repr=False)
    expire: float = 0
