"""Slack as a channel, over Socket Mode or signed requests."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qs

from remit.channels.channel import ApiError, BadSignature, Channel, HookClosed, Malformed, Received, secret
from remit.channels.chats.slack import blocks
from remit.channels.chats.slack.events import Message, as_typed, read_events
from remit.channels.chats.slack.settings import Slack
from remit.domain.errors import ServiceBusy, ServiceRefused
from remit.domain.notice import Notice
from remit.domain.trigger import Incoming
from remit.domain.wording import clipped, printable, quoted_post, to_install
from remit.settings.intake import Rule

if TYPE_CHECKING:
    from slack_sdk.web.async_client import AsyncWebClient

_log = logging.getLogger(__name__)

_MAX_CONTEXT_LENGTH = 12_000
_TEMPORARY = ("ratelimited", "internal_error", "fatal_error", "service_unavailable", "request_timeout")
_ADVICE = {
    "not_in_channel": "Invite the app to the channel.",
    "missing_scope": "Give the app the scopes that docs/slack.md lists, and install it again.",
}


class SlackChannel(Channel):
    source = "slack"
    table: Slack

    @classmethod
    def covers(cls, app: Any, rule: Rule, project: str) -> bool:
        return not rule.chats or project in rule.chats

    def receive(self, headers: Mapping[str, str], body: bytes) -> Received:
        if not (key := secret(self.table.signing_secret_env)) or not _has_extra():
            raise HookClosed(
                f"Slack's webhook is closed.\nSet {self.table.signing_secret_env}, and install the slack extra."
            )
        from slack_sdk.signature import SignatureVerifier

        is_signed = False
        with suppress(ValueError, TypeError):  # A timestamp that is no number, or a body that is no text.
            is_signed = SignatureVerifier(key).is_valid_request(body, dict(headers))
        if not is_signed:
            raise BadSignature(
                f"X-Slack-Signature is missing, wrong or old.\nCheck {self.table.signing_secret_env}, and the clock."
            )
        try:
            payload = json.loads(parse_qs(body.decode())["payload"][0] if body.startswith(b"payload=") else body)
        except (ValueError, KeyError, RecursionError):
            raise Malformed("this is not a Slack event (the body is no JSON).") from None
        events = read_events(payload)
        return Received(events, {"challenge": payload["challenge"]} if "challenge" in payload else None)

    async def listen(self, store: Callable[[Sequence[Incoming]], Awaitable[None]]) -> None:
        if not self.table.socket_mode:
            return
        web, app_token = self._client(self.table.token_env), _token(self.table.app_token_env)
        from slack_sdk.socket_mode.aiohttp import SocketModeClient

        async def on_request(client: Any, request: Any) -> None:
            """Slack sends an event again unless it is acknowledged, so that comes after it is stored."""
            try:
                await store(read_events(request.payload))
            except Malformed as error:
                _log.warning("An event was dropped: %s", error)
            await client.send_socket_mode_response({"envelope_id": request.envelope_id})

        with suppress(ServiceBusy):  # The library tries a wrong token for ever, and says little.
            await self._call("apps.connections.open", self.table.app_token_env)
        # Its messages show the connection's address, which contains a key.
        client = SocketModeClient(app_token, web_client=web, logger=logging.Logger("slack", logging.CRITICAL))
        client.socket_mode_request_listeners.append(on_request)
        try:
            await client.connect()  # type: ignore[no-untyped-call]
            await asyncio.Event().wait()
        finally:
            await client.close()  # type: ignore[no-untyped-call]

    async def complete(self, event: Incoming) -> Incoming:
        if not event.addressed or event.from_bot or event.key == event.thread:
            return event
        now = float(event.key.partition("/")[2])
        earlier = (each for each in await self._thread(event.thread) if float(each.ts) < now and each.text)
        posts = (quoted_post(each.user, as_typed(each.text)) for each in earlier)
        return event.model_copy(update={"context": clipped("\n\n".join(posts), _MAX_CONTEXT_LENGTH)})

    async def send(self, notice: Notice) -> None:
        if notice.text is None:
            return
        marker, (channel, _, root) = blocks.marker(notice.key), notice.thread.partition("/")
        posted = (each for each in await self._thread(notice.thread) if each.bot_id)
        if not any(block.get("block_id") == marker for each in posted for block in each.blocks):
            fields = {"channel": channel, "thread_ts": root, **blocks.message(notice, notice.text)}
            await self._call("chat.postMessage", json=fields)

    async def check(self) -> str:
        bot = await self._call("auth.test")
        if self.table.socket_mode:
            await self._call("apps.connections.open", self.table.app_token_env)
        else:
            _token(self.table.signing_secret_env)
        transport = "Socket Mode" if self.table.socket_mode else "/hooks/slack"
        return printable(f"the bot {bot['user']} ({bot['user_id']}) in {bot['team']}, with events by {transport}")

    async def _thread(self, thread: str) -> list[Message]:
        (channel, _, root), cursor = thread.partition("/"), ""
        found: list[Message] = []
        with suppress(ApiError):  # An app may be allowed to write and not to read. A rare repeat beats silence.
            while not found or cursor:
                query = {"channel": channel, "ts": root, "limit": 200} | ({"cursor": cursor} if cursor else {})
                page = await self._call("conversations.replies", params=query)
                if not page["messages"]:
                    break
                found += map(Message.model_validate, page["messages"])
                cursor = (page["response_metadata"] or {}).get("next_cursor", "")
        return found

    async def _call(self, method: str, variable: str = "", **arguments: Any) -> Any:
        client = self._client(variable := variable or self.table.token_env)
        from aiohttp import ClientError
        from slack_sdk.errors import SlackApiError

        try:
            return await client.api_call(method, **arguments)
        except (ClientError, TimeoutError) as error:
            raise ServiceBusy(f"Slack cannot be reached ({type(error).__name__}).") from None
        except SlackApiError as error:
            response = error.response
        status = getattr(response, "status_code", 502)
        code = printable(str(response["error"])) if status < 500 and isinstance(response.data, dict) else ""
        if status == 429 or status >= 500 or code in _TEMPORARY:
            wait = str(response.headers.get("Retry-After", ""))
            raise ServiceBusy(
                f"Slack answered {method} with {code or status}.", int(wait) if wait.isdecimal() else None
            )
        advice = _ADVICE.get(code, f"Check the token in {variable}.")
        raise ApiError(f"Slack answered {method} with {code or status}.\n{advice}", status)

    def _client(self, variable: str) -> "AsyncWebClient":
        if not _has_extra():
            raise ServiceRefused(f"Slack needs Remit's slack extra.\n{to_install('slack')}")
        from slack_sdk.web.async_client import AsyncWebClient

        # Its own retry could post a message twice.
        return AsyncWebClient(_token(variable), self.table.api_url.rstrip("/") + "/", retry_handlers=[])


def _has_extra() -> bool:
    return all(map(find_spec, ("slack_sdk", "aiohttp")))


def _token(variable: str) -> str:
    if token := secret(variable):
        return token
    raise ServiceRefused(f"Slack needs a value in {variable}.\nSet it as docs/slack.md shows, then start Remit again.")
