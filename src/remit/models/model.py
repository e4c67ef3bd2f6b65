"""One model: a request in, a reply out, with retries in between."""

import asyncio
import random
from collections.abc import Callable
from typing import TYPE_CHECKING

from remit.domain.conversation import Reply, Request
from remit.models.endpoints import Endpoint
from remit.models.failures import Failure, final_error, unavailable
from remit.models.loading import loading_libraries
from remit.models.unsupported import UnsupportedFeatures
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
        self._client: Client | None = None

    async def reply(self, request: Request, on_retry: Callable[[str, float], None] | None = None) -> Reply:
        """Raises ModelRefused, ModelUnavailable or ContextTooLong. `on_retry` gets the cause and the wait."""
        client = self._client or await asyncio.to_thread(self.warm)
        retries = 0
        while True:
            sent = self._unsupported.strip(request)
            try:
                return await client.send(sent)
            except Failure as failure:
                if self._unsupported.learn_from(failure, sent):
                    continue
                error = final_error(failure, self._endpoint)
                if self._unsupported.gives_up_images(failure, error, sent):
                    if on_retry:
                        on_retry(f"{self.ref} refused a request with an image ({failure}), which is now left out", 0)
                    continue
                if error:
                    raise error from None
                if retries == RETRIES:
                    raise unavailable(failure, f"{self.ref} failed {RETRIES + 1} times in a row") from None
                # Jitter keeps agents that failed together from coming back together.
                back_off = self._limits.retry_seconds * 2.0**retries * random.uniform(1, 1.25)
                wait = max(back_off, failure.retry_after or 0)
                if on_retry:
                    on_retry(str(failure), wait)
            await asyncio.sleep(wait)
            retries += 1

    def warm(self) -> "Client":
        """Loads the model library and the SDK, once. It blocks."""
        with loading_libraries():
            if self._client is None:
                from remit.models.client import Client

                self._client = Client(self._endpoint, self._effort, self._limits.stall_seconds)
            return self._client

    async def close(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.close()
