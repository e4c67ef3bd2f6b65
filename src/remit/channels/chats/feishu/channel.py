"""Feishu and Lark as a channel."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress

from remit.app import App
from remit.channels.channel import Channel, Received, secret
from remit.channels.chats.feishu import connection
from remit.channels.chats.feishu.api import Api
from remit.channels.chats.feishu.events import as_event, pending_message, read_envelope, read_events
from remit.channels.chats.feishu.replies import reply_once, text_of
from remit.channels.chats.feishu.settings import Feishu
from remit.channels.chats.feishu.webhook import CHALLENGE, encrypt_key, verify_webhook
from remit.domain.errors import ServiceRefused
from remit.domain.notice import Notice
from remit.domain.trigger import Incoming
from remit.domain.wording import clipped, printable
from remit.settings.intake import Rule

_MAX_QUOTE_LENGTH = 20_000


class FeishuChannel(Channel):
    source = "feishu"
    table: Feishu

    def __init__(self, app: App, table: Feishu) -> None:
        super().__init__(app, table)
        self._api = Api(table)
        self._bot = table.bot_open_id

    @classmethod
    def covers(cls, app: App, rule: Rule, project: str) -> bool:
        return not rule.chats or project.casefold() in map(str.casefold, rule.chats)

    def receive(self, headers: Mapping[str, str], body: bytes) -> Received:
        envelope = verify_webhook(self.table, headers, body)
        if envelope.type == CHALLENGE:
            return Received(reply={"challenge": envelope.challenge})
        return Received(read_events(envelope, self._bot))

    async def listen(self, store: Callable[[Sequence[Incoming]], Awaitable[None]]) -> None:
        async def on_event(payload: bytes) -> None:
            await store(read_events(read_envelope(payload), self._bot))

        if self.table.long_connection:
            first_wait = self.app.settings.limits.retry_seconds
            await connection.stay_connected(self.table, self._api.app_secret(), on_event, first_wait)

    async def complete(self, event: Incoming) -> Incoming:
        received = pending_message(event)
        if received is None:
            return event
        if received.message.mentions and not self._bot:
            self._bot = (await self._api.bot()).open_id
        event, parent = as_event(received, self._bot), received.message.parent_id
        if parent and event.addressed and not event.from_bot:
            return event.model_copy(update={"context": await self._quote(parent)})
        return event

    async def send(self, notice: Notice) -> None:
        if notice.text:
            await reply_once(self._api, self.table.app_id, notice.thread, notice.key, notice.text)

    async def check(self) -> str:
        table, bot = self.table, await self._api.bot()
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
        transport = "the long connection" if table.long_connection else "/hooks/feishu"
        return printable(f"the bot {bot.app_name} ({bot.open_id}), with events by {transport}")

    async def close(self) -> None:
        await self._api.aclose()

    async def _quote(self, message_id: str) -> str:
        # ServiceBusy is not suppressed: "fix this" means nothing without its quote, so triage retries.
        with suppress(ServiceRefused):
            parent = await self._api.message(message_id)
            if parent and (text := text_of(parent)):
                return f"In reply to {parent.sender.id or 'a message'}:\n{clipped(text, _MAX_QUOTE_LENGTH)}"
        return ""
