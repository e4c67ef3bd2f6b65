"""Replying once. Feishu drops a repeated `uuid` for an hour; after that, only the thread itself can tell."""

import hashlib
from collections.abc import AsyncIterator

from pydantic import ValidationError

from remit.channels.chats.feishu.api import Api, Refusal
from remit.channels.chats.feishu.post import as_post
from remit.channels.chats.feishu.shapes import Fetched
from remit.channels.chats.feishu.words import read_words
from remit.domain.notice import Text

_NO_THREADS = {230071, 230072}


async def reply_once(api: Api, app_id: str, root_id: str, key: str, text: Text) -> None:
    uuid = hashlib.sha256(f"{root_id}/{key}".encode()).hexdigest()[:32]
    mark = f"remit:{uuid[:10]}"
    post = as_post(text, mark)
    for in_thread in (True, False):
        async for message in _replies(api, root_id, in_thread):
            if message.sender.id == app_id and words_of(message).endswith(mark):
                return
        try:
            await api.reply(root_id, post, uuid, in_thread=in_thread)
            return
        except Refusal as refusal:
            if not (in_thread and refusal.code in _NO_THREADS):
                raise


def words_of(message: Fetched) -> str:
    try:
        words = None if message.deleted else read_words(message.msg_type, message.body.content, message.mentions, None)
    except ValidationError:
        return ""
    return words.text if words else ""


async def _replies(api: Api, root_id: str, in_thread: bool) -> AsyncIterator[Fetched]:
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
    except Refusal:
        return  # An app may be allowed to write and not to read. A rare repeat is better than silence.
