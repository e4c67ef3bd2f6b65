"""Turns Feishu's events into `Incoming` events."""

from pydantic import ValidationError

from remit.channels.channel import Malformed
from remit.channels.chats.feishu.content import read_text
from remit.channels.chats.feishu.payloads import Envelope, MessageEvent, RecallEvent
from remit.channels.payload import first_problem
from remit.domain.trigger import Incoming

RECEIVED = "im.message.receive_v1"
RECALLED = "im.message.recalled_v1"


def read_envelope(payload: bytes) -> Envelope:
    try:
        return Envelope.model_validate_json(payload)
    except ValidationError as error:
        raise _malformed(error) from None


def read_events(envelope: Envelope, bot: str | None) -> list[Incoming]:
    try:
        if envelope.header.event_type == RECEIVED:
            return [_event_to_store(MessageEvent.model_validate(envelope.event), bot)]
        if envelope.header.event_type == RECALLED:
            recall = RecallEvent.model_validate(envelope.event)
            # Feishu names neither the author nor the thread, so this finds only a thread's first message.
            key, thread = f"{recall.message_id}/recalled", recall.message_id
            return [Incoming(source="feishu", key=key, kind="edit", thread=thread, project=recall.chat_id)]
    except ValidationError as error:
        raise _malformed(error) from None
    return []


def as_event(received: MessageEvent, bot: str | None) -> Incoming:
    message = received.message
    text = read_text(message.message_type, message.content, message.mentions, bot)
    return Incoming(
        source="feishu",
        key=message.message_id,  # Not the event's id, which changes when it is sent again.
        kind="message" if text else "other",
        thread=message.root_id or message.parent_id or message.message_id,
        project=message.chat_id,
        author=received.sender.sender_id.open_id,
        from_bot=received.sender.sender_type != "user",
        addressed=text is not None and (message.chat_type == "p2p" or text.mentions_bot),
        direct=message.chat_type == "p2p",
        written_at=message.create_time,
        text=text.text if text else "",
        own_words=text.own_words if text else "",
    )


def pending_message(event: Incoming) -> MessageEvent | None:
    """Returns the original message, if reading it still needs an API call."""
    try:
        return MessageEvent.model_validate_json(event.context)
    except ValidationError:
        return None


def _event_to_store(received: MessageEvent, bot: str | None) -> Incoming:
    event, message = as_event(received, bot), received.message
    if event.kind == "message" and (message.parent_id or (message.mentions and not bot)):
        # Saved now, because by the time it was fetched again it might have been edited into a request.
        return event.model_copy(update={"context": received.model_dump_json(exclude_defaults=True)})
    return event


def _malformed(error: ValidationError) -> Malformed:
    return Malformed(f"this is not a Feishu event ({first_problem(error)}).\nSubscribe to version 2.0 events.")
