"""One model: a request in, a reply out, with retries in between."""

import asyncio
import os
import random
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from remit.domain.conversation import Reply, Request
from remit.models.endpoints import Endpoint
from remit.models.failures import Failure, final_error, prompt_cut, unavailable
from remit.models.loading import loading_libraries
from remit.models.remote import NoModelProcess, RemoteClient
from remit.models.truncation import TruncationCheck
from remit.models.unsupported import UnsupportedFeatures
from remit.models.wire import Connect
from remit.settings.user import Effort, Limits

if TYPE_CHECKING:
    from remit.models.client import Client

RETRIES = 3


class Model:
    def __init__(self, endpoint: Endpoint, effort: Effort | None, limits: Limits) -> None:
        self.ref = endpoint.ref
        self.takes_images = endpoint.preset is None or endpoint.preset.takes_images
        self._endpoint = endpoint
        self._effort = effort
        self._limits = limits
        self._unsupported = UnsupportedFeatures()
        self._truncation = None if endpoint.is_hosted or "openai" not in endpoint.api else TruncationCheck()
        self._client: Client | RemoteClient | None = None
        self._clients: list[Client | RemoteClient] = []
        self._connecting = asyncio.Lock()

    async def reply(
        self, request: Request, on_retry: Callable[[str, float], None] | None = None, retries: int = RETRIES
    ) -> Reply:
        """Raises ModelRefused, ModelUnavailable or ContextTooLong. `on_retry` gets the cause and the wait."""
        failures = 0
        while True:
            endpoint, sent = self._endpoint, self._unsupported.strip(request)
            try:
                return self._if_read_whole(await self._send(sent), sent)
            except Failure as failure:
                if self._unsupported.learn_from(failure, sent) or self._changes_to_chat_api(failure, endpoint):
                    continue
                error = final_error(failure, self._endpoint)
                if self._unsupported.gives_up_images(failure, error, sent):
                    if on_retry:
                        on_retry(f"{self.ref} refused a request with an image ({failure}), which is now left out", 0)
                    continue
                if error:
                    raise error from None
                if failures == retries:
                    how_often = f" {retries + 1} times in a row" if retries else ""
                    raise unavailable(failure, f"{self.ref} failed{how_often}") from None
                # Jitter keeps agents that failed together from coming back together.
                back_off = self._limits.retry_seconds * 2.0**failures * random.uniform(1, 1.25)
                wait = max(back_off, failure.retry_after or 0)
                if on_retry:
                    on_retry(str(failure), wait)
            await asyncio.sleep(wait)
            failures += 1

    async def client(self) -> "Client | RemoteClient":
        """Loads the model library and the SDK, once: in the model process if there is one, and else in a thread."""
        async with self._connecting:
            if self._client is None:
                remote = RemoteClient(Connect(self._endpoint, self._effort, self._limits, dict(os.environ)))
                try:
                    await remote.connect()
                    self._client = remote
                except NoModelProcess:
                    self._client = await asyncio.to_thread(self._local_client)
                self._clients.append(self._client)
            return self._client

    async def close(self) -> None:
        clients, self._clients, self._client = self._clients, [], None
        for client in clients:
            await client.aclose()

    def _local_client(self) -> "Client":
        with loading_libraries():
            from remit.models.client import Client

            return Client(self._endpoint, self._effort, self._limits)

    async def _send(self, request: Request) -> Reply:
        try:
            return await (await self.client()).send(request)
        except NoModelProcess:
            self._client = None
            raise Failure("the process that makes the model calls ended") from None

    def _if_read_whole(self, reply: Reply, sent: Request) -> Reply:
        tokens = reply.usage.input_tokens
        if self._truncation and (limit := self._truncation.limit_met(sent, tokens)):
            raise prompt_cut(self._endpoint, tokens, limit)
        return reply

    def _changes_to_chat_api(self, failure: Failure, used: Endpoint) -> bool:
        """Many servers that stand in for OpenAI have only that API. One that the settings name is never changed."""
        is_assumed = used.api == "openai-responses" and not used.entry.api and "api.openai.com" not in used.base_url
        if not (is_assumed and failure.status in (404, 405, 501)):
            return False
        if self._endpoint is used:
            self._endpoint, self._client = replace(used, api="openai-chat"), None
        return True
