"""Sends a reply once. Feishu drops a repeated `uuid` only for an hour, so the thread is searched too."""

import hashlib
from collections.abc import AsyncIterator

from pydantic import ValidationError

from remit.channels.channel import ApiError
from remit.channels.chats.feishu.api import Api
from remit.channels.chats.feishu.content import read_text
from remit.channels.chats.feishu.payloads import FetchedMessage
from remit.channels.chats.feishu.post import as_post
from remit.domain.notice import Text

_NO_THREADS = {230071, 230072}


async def reply_once(api: Api, app_id: str, root_id: str, key: str, text: Text) -> None:
    uuid = hashlib.sha256(f"{root_id}/{key}".encode()).hexdigest()[:32]
    marker = f"remit:{uuid[:10]}"
    post = as_post(text, marker)
    for in_thread in (True, False):
        async for message in _replies(api, root_id, in_thread):
            if message.sender.id == app_id and text_of(message).endswith(marker):
                return
        try:
            await api.reply(root_id, post, uuid, in_thread=in_thread)
            return
        except ApiError as error:
            if not (in_thread and error.code in _NO_THREADS):
                raise


def text_of(message: FetchedMessage) -> str:
    try:
        content = None if message.deleted else read_text(message.msg_type, message.body.content, message.mentions, None)
    except ValidationError:
        return ""
    return content.text if content else ""


async def _replies(api: Api, root_id: str, in_thread: bool) -> AsyncIterator[FetchedMessage]:
    try:
        root = await api.message(root_id)
        if root is None or (in_thread and not root.thread_id):
            return
        async for message in (
            api.messages("thread", root.thread_id)
            if in_thread
            else api.messages("chat", root.chat_id, start_time=root.create_time // 1000)
        ):
            yield message
    except ApiError:
        return  # An app may be allowed to write and not to read. A rare repeat is better than silence.
