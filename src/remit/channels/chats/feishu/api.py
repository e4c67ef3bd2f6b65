"""Feishu's API, called with the app's own token."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping
from typing import Any

from pydantic import ValidationError

from remit.channels.channel import ApiError, secret
from remit.channels.chats.feishu.payloads import ApiResponse, Bot, FetchedMessage
from remit.channels.chats.feishu.settings import Feishu
from remit.channels.http import Client, retry_after
from remit.domain.errors import ServiceBusy, ServiceRefused
from remit.domain.wording import headline, printable

_MESSAGES = "/im/v1/messages"
_RENEW_SECONDS = 300
_THROTTLED = {99991400, 11232, 230020}
_STILL_SENDING = 230049
_STALE_TOKEN = {99991661, 99991663, 99991664, 99991665, 99991668}
_ADVICE = {
    230002: "Add the bot to the chat.",
    230006: "Turn on the app's bot, and publish a version.",
    230011: "The request was recalled: read the result with `remit show`.",
    230013: "Make the app available to this person.",
    230018: "Let the bot post in the group.",
    230027: "Grant the app that permission, or external sharing for an external group, and publish a version.",
    230028: "The organisation's data-loss rules withheld the reply: read the result with `remit show`.",
    230035: "Let the bot post in the chat.",
    99991401: "Add this machine's address to the app's IP allowlist.",
    99991672: "Grant the app that permission, and publish a version.",
}


class Api(Client):
    def __init__(self, table: Feishu) -> None:
        self._table = table
        super().__init__("Feishu", f"{table.api_url}/open-apis")
        self._token = ""
        self._renew_at = 0.0
        self._renewing = asyncio.Lock()

    def app_secret(self) -> str:
        if found := secret(self._table.app_secret_env):
            return found
        raise ServiceRefused(f"{self._table.app_secret_env} is not set.\nSet it to the Feishu app's App Secret.")

    async def bot(self) -> Bot:
        bot = (await self._call("GET", "/bot/v3/info")).bot
        if not bot.open_id:
            raise ServiceRefused("the Feishu app has no bot.\nTurn on the app's bot, and publish a version.")
        return bot

    async def message(self, message_id: str) -> FetchedMessage | None:
        return next(iter((await self._call("GET", f"{_MESSAGES}/{message_id}")).data.items), None)

    async def messages(self, kind: str, container: str, **filters: int) -> AsyncIterator[FetchedMessage]:
        query = {"container_id_type": kind, "container_id": container, "page_size": 50, **filters}
        while True:
            page = (await self._call("GET", _MESSAGES, params=query)).data
            for item in page.items:
                yield item
            if not page.has_more or page.page_token in ("", query.get("page_token")):
                return
            query["page_token"] = page.page_token

    async def reply(self, message_id: str, post: str, uuid: str, *, in_thread: bool) -> None:
        body = {"msg_type": "post", "content": post, "reply_in_thread": in_thread, "uuid": uuid}
        await self._call("POST", f"{_MESSAGES}/{message_id}/reply", json=body)

    async def _call(self, method: str, path: str, **options: Any) -> ApiResponse:
        try:
            return await self._request(method, path, await self._authorization(), **options)
        except ApiError as error:
            if error.code not in _STALE_TOKEN:
                raise
        self._renew_at = 0
        return await self._request(method, path, await self._authorization(), **options)

    async def _authorization(self) -> dict[str, str]:
        async with self._renewing:
            # The wall clock, because a token also ages while the machine sleeps.
            if time.time() >= self._renew_at:
                table = self._table
                reply = await self._request(
                    "POST",
                    "/auth/v3/tenant_access_token/internal",
                    {},
                    advice=f"Check `feishu.app_id`, {table.app_secret_env} and `feishu.api_url` (Lark has its own).",
                    json={"app_id": table.app_id, "app_secret": self.app_secret()},
                )
                self._token, self._renew_at = reply.tenant_access_token, time.time() + reply.expire - _RENEW_SECONDS
        return {"Authorization": f"Bearer {self._token}".strip()}

    async def _request(
        self, method: str, path: str, headers: Mapping[str, str], advice: str = "", **options: Any
    ) -> ApiResponse:
        headers = {"Content-Type": "application/json; charset=utf-8", **headers}
        response = await self._send(method, path, headers, **options)
        try:
            reply = ApiResponse.model_validate_json(response.content)
        except ValidationError:
            raise ApiError(
                f"the answer to {path} (HTTP {response.status_code}) is not Feishu's.\nCheck `feishu.api_url`.",
                response.status_code,
            ) from None
        if reply.code == 0:  # Feishu may send an error with status 200.
            return reply
        message = f"Feishu answered {reply.code}: {printable(headline(self.redact(reply.msg), 300))}"
        if reply.code in _THROTTLED or reply.code == _STILL_SENDING:
            raise ServiceBusy(message, retry_after(response))
        advice = advice or _ADVICE.get(reply.code, "Look the code up in Feishu's documentation.")
        raise ApiError(f"{message}\n{advice}", reply.code)

    def secrets(self) -> tuple[str, str]:
        return self._token, self.app_secret()
