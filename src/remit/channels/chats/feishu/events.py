"""Feishu's events, as Remit's."""

from pydantic import ValidationError

from remit.channels.channel import Malformed
from remit.channels.chats.feishu.shapes import Arrival, Envelope, Recall
from remit.channels.chats.feishu.words import read_words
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
            return [_stored(Arrival.model_validate(envelope.event), bot)]
        if envelope.header.event_type == RECALLED:
            recall = Recall.model_validate(envelope.event)
            # Feishu names neither the author nor the thread, so this finds only a thread's first message.
            key, thread = f"{recall.message_id}/recalled", recall.message_id
            return [Incoming(source="feishu", key=key, kind="edit", thread=thread, project=recall.chat_id)]
    except ValidationError as error:
        raise _malformed(error) from None
    return []


def as_event(arrival: Arrival, bot: str | None) -> Incoming:
    message = arrival.message
    words = read_words(message.message_type, message.content, message.mentions, bot)
    return Incoming(
        source="feishu",
        key=message.message_id,  # Not the event's id, which changes when it is sent again.
        kind="message" if words else "other",
        thread=message.root_id or message.parent_id or message.message_id,
        project=message.chat_id,
        author=arrival.sender.sender_id.open_id,
        from_bot=arrival.sender.sender_type != "user",
        addressed=words is not None and (message.chat_type == "p2p" or words.mentions_bot),
        direct=message.chat_type == "p2p",
        written_at=message.create_time,
        text=words.text if words else "",
        own_words=words.own if words else "",
    )


def unfinished(event: Incoming) -> Arrival | None:
    """The message as it came, if a call is needed to finish reading it."""
    try:
        return Arrival.model_validate_json(event.context)
    except ValidationError:
        return None


def _stored(arrival: Arrival, bot: str | None) -> Incoming:
    event, message = as_event(arrival, bot), arrival.message
    if event.kind == "message" and (message.parent_id or (message.mentions and not bot)):
        # Kept, not fetched again later: by then it may have been edited into a request.
        return event.model_copy(update={"context": arrival.model_dump_json(exclude_defaults=True)})
    return event


def _malformed(error: ValidationError) -> Malformed:
    fault = error.errors()[0]
    place = ".".join(map(str, fault["loc"])) or "JSON"
    return Malformed(f"this is not an event of Feishu's ({place}: {fault['msg']}).\nSubscribe to version 2.0 events.")
