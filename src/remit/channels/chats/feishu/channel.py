"""Feishu and Lark as a channel."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress

from remit.app import App
from remit.channels.channel import Channel, Received, ServiceRefused, secret
from remit.channels.chats.feishu import connection
from remit.channels.chats.feishu.api import Api
from remit.channels.chats.feishu.events import as_event, read_envelope, read_events, unfinished
from remit.channels.chats.feishu.replies import reply_once, words_of
from remit.channels.chats.feishu.webhook import CHALLENGE, encrypt_key, open_webhook
from remit.domain.notice import Notice
from remit.domain.trigger import Incoming
from remit.domain.wording import clipped, printable
from remit.settings.feishu import Feishu

_QUOTED_CHARACTERS = 20_000


class FeishuChannel(Channel):
    source = "feishu"

    def __init__(self, app: App, table: Feishu) -> None:
        super().__init__(app)
        self._table = table
        self._api = Api(table)
        self._bot = table.bot_open_id

    def receive(self, headers: Mapping[str, str], body: bytes) -> Received:
        envelope = open_webhook(self._table, headers, body)
        if envelope.type == CHALLENGE:
            return Received(reply={"challenge": envelope.challenge})
        return Received(read_events(envelope, self._bot))

    async def listen(self, store: Callable[[Sequence[Incoming]], Awaitable[None]]) -> None:
        async def take(payload: bytes) -> None:
            await store(read_events(read_envelope(payload), self._bot))

        if self._table.long_connection:
            await connection.hold(self._table, self._api.app_secret(), take, self.app.settings.limits.retry_seconds)

    async def complete(self, event: Incoming) -> Incoming:
        arrival = unfinished(event)
        if arrival is None:
            return event
        if arrival.message.mentions and not self._bot:
            self._bot = (await self._api.bot()).open_id
        event, parent = as_event(arrival, self._bot), arrival.message.parent_id
        if parent and event.addressed and not event.from_bot:
            return event.model_copy(update={"context": await self._quoted(parent)})
        return event

    async def send(self, notice: Notice) -> None:
        if notice.text:
            await reply_once(self._api, self._table.app_id, notice.thread, notice.key, notice.text)

    async def examine(self) -> str:
        table, bot = self._table, await self._api.bot()
        if table.bot_open_id not in (None, bot.open_id):
            raise ServiceRefused(f"`feishu.bot_open_id` is not this app's bot.\nSet it to {bot.open_id}, or remove it.")
        if table.long_connection:
            connection.require_extra("lark_oapi")
        else:
            encrypt_key(table)
            connection.require_extra("cryptography")
            if not secret(table.verification_token_env):
                raise ServiceRefused(
                    "Feishu's check of the webhook's address would fail.\n"
                    f"Set {table.verification_token_env} to the app's Verification Token."
                )
        way = "the long connection" if table.long_connection else "/hooks/feishu"
        return printable(f"the bot {bot.app_name} ({bot.open_id}), with events by {way}")

    async def close(self) -> None:
        await self._api.close()

    async def _quoted(self, message_id: str) -> str:
        # Only a refusal is passed over: "fix this" should wait out a throttle for what "this" is.
        with suppress(ServiceRefused):
            parent = await self._api.message(message_id)
            if parent and (words := words_of(parent)):
                return f"In reply to {parent.sender.id or 'a message'}:\n{clipped(words, _QUOTED_CHARACTERS)}"
        return ""
