"""Turns Slack's events and button clicks into `Incoming` events."""

import re
from datetime import UTC, datetime
from typing import Any

from pydantic import Field, ValidationError

from remit.channels.channel import Malformed
from remit.channels.payload import Payload, first_problem
from remit.domain.trigger import Incoming

_TIMESTAMP = r"^\d{1,11}\.\d+$"
_BY_A_PERSON = ("", "file_share", "thread_broadcast")
_NOT_OWN_WORDS = re.compile(
    r"```.*?(?:```|\Z)|`[^`\n]*`|^&gt;&gt;&gt;.*|^&gt;[^\n]*|~[^~\n]+~", re.DOTALL | re.MULTILINE
)
_LINK = re.compile(r"<((?:https?|mailto):[^|>]*)(?:\|[^>]*)?>")


class Message(Payload):
    ts: str = Field(pattern=_TIMESTAMP)
    thread_ts: str = ""
    user: str = ""
    bot_id: str = ""
    text: str = ""
    edited: dict[str, Any] | None = None
    blocks: tuple[dict[str, Any], ...] = ()


class _MessageEvent(Message):
    channel: str
    channel_type: str = ""
    subtype: str = ""


class _Id(Payload):
    id: str = ""
    user_id: str = ""


class _Action(Payload):
    value: str = ""
    action_ts: str = ""


class _Callback(Payload):
    event: _MessageEvent
    authorizations: tuple[_Id, ...] = ()


class _Click(Payload):
    user: _Id
    channel: _Id
    message: Message
    actions: tuple[_Action, ...]


def read_events(payload: Any) -> list[Incoming]:
    if not isinstance(payload, dict):
        raise Malformed("this is not a Slack event (the body is no JSON object).")
    event = payload.get("event")
    try:
        if isinstance(event, dict) and event.get("type") in ("message", "app_mention"):
            return _said(_Callback.model_validate(payload))
        return _clicked(_Click.model_validate(payload)) if payload.get("type") == "block_actions" else []
    except ValidationError as error:
        raise Malformed(f"this is not a Slack event ({first_problem(error)}).") from None


def as_typed(text: str) -> str:
    return _LINK.sub(r"\1", text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _said(callback: _Callback) -> list[Incoming]:
    """A mention arrives twice, as `message` and as `app_mention`. Both get one key."""
    message = callback.event
    if message.subtype not in _BY_A_PERSON or message.edited:
        return []
    bots = "|".join(re.escape(each.user_id) for each in callback.authorizations if each.user_id) or "$^"
    mention = re.compile(rf"<@(?:{bots})(?:\|[^>]*)?>[,:，：]?")
    words, mentions = mention.subn(" ", _NOT_OWN_WORDS.sub(" ", message.text))
    is_direct = message.channel_type == "im"
    details = {
        "text": as_typed(mention.sub("", message.text)).strip(),
        "own_words": " ".join(as_typed(words).split()),
        "addressed": is_direct or bool(mentions),
        "direct": is_direct,
        "from_bot": bool(message.bot_id),
    }
    return [_event(message.channel, message, message.ts, message.user, details)]


def _clicked(click: _Click) -> list[Incoming]:
    """An answer has its question's time, so that the button of an earlier question cannot answer a later one."""
    channel, message, author = click.channel.id, click.message, click.user.id
    return [
        _event(channel, message, action.action_ts, author, {"text": action.value, "own_words": action.value})
        for action in click.actions
    ]


def _event(channel: str, message: Message, id: str, author: str, details: dict[str, Any]) -> Incoming:
    return Incoming(
        source="slack",
        key=f"{channel}/{id}",
        kind="message",
        thread=f"{channel}/{message.thread_ts or message.ts}",
        project=channel,
        author=author,
        written_at=datetime.fromtimestamp(float(message.ts), UTC),
        **details,
    )
