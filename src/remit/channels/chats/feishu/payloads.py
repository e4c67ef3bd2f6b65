"""The parts of Feishu's JSON that Remit reads."""

from typing import Annotated, Any

from pydantic import AwareDatetime, ConfigDict, Field

from remit.channels.payload import Payload

# Ids go into the paths of later calls.
Id = Annotated[str, Field(pattern=r"^[\w-]{1,128}$")]


class FeishuPayload(Payload):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    blanks = (None, "")


class UserId(FeishuPayload):
    open_id: str = ""


class Mention(FeishuPayload):
    key: str
    """Its placeholder in the content, such as `@_user_1`."""
    id: UserId | str = ""
    name: str = ""

    @property
    def open_id(self) -> str:
        return self.id if isinstance(self.id, str) else self.id.open_id


class Element(FeishuPayload):
    tag: str
    text: str = ""
    href: str = ""
    user_id: str = ""
    user_name: str = ""
    style: tuple[str, ...] = ()


class Content(FeishuPayload):
    """The content of a text or rich-text message."""

    text: str = ""
    title: str = ""
    content: tuple[tuple[Element, ...], ...] = ()


class Sender(FeishuPayload):
    sender_type: str = "user"
    sender_id: UserId = Field(default_factory=UserId)
    id: str = ""
    """Only in a message that was fetched: an open id, or an app's id."""


class Message(FeishuPayload):
    """A message as it appears in an event."""

    message_id: Id
    root_id: Id | None = None
    parent_id: Id | None = None
    chat_id: Id
    chat_type: str = "group"
    create_time: AwareDatetime | None = None
    message_type: str = ""
    content: str = ""
    mentions: tuple[Mention, ...] = ()


class MessageEvent(FeishuPayload):
    sender: Sender
    message: Message


class RecallEvent(FeishuPayload):
    message_id: Id
    chat_id: str = ""


class Header(FeishuPayload):
    event_type: str = ""
    token: str = ""
    app_id: str = ""


class Envelope(FeishuPayload):
    header: Header = Field(default_factory=Header)
    event: dict[str, Any] = Field(default_factory=dict)
    encrypt: str = ""
    type: str = ""
    token: str = ""
    challenge: str = ""


class Body(FeishuPayload):
    content: str = ""


class FetchedMessage(FeishuPayload):
    """A message as the API returns it."""

    thread_id: str = ""
    chat_id: str = ""
    create_time: int = 0
    """In milliseconds."""
    deleted: bool = False
    msg_type: str = ""
    sender: Sender = Field(default_factory=Sender)
    body: Body = Field(default_factory=Body)
    mentions: tuple[Mention, ...] = ()


class Page(FeishuPayload):
    items: tuple[FetchedMessage, ...] = ()
    has_more: bool = False
    page_token: str = ""


class Bot(FeishuPayload):
    open_id: str = ""
    app_name: str = ""


class ApiResponse(FeishuPayload):
    code: int
    msg: str = ""
    data: Page = Field(default_factory=Page)
    bot: Bot = Field(default_factory=Bot)
    tenant_access_token: str = Field(default="", pattern="^[!-~]*$", repr=False)
    expire: float = 0
