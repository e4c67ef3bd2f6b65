"""The base class of each service's API client. It tells temporary failures from permanent ones."""

from collections.abc import Mapping, Sequence
from typing import Any

import httpx2

from remit import __version__
from remit.channels.channel import redact
from remit.domain.errors import ServiceBusy
from remit.domain.wording import headline, printable

_TIMEOUT_SECONDS = 30


class Client:
    def __init__(self, name: str, base_url: str) -> None:
        self._name = name
        headers = {"User-Agent": f"remit/{__version__}"}
        # Redirects are not followed, so a token goes only where the settings say.
        self._http = httpx2.AsyncClient(base_url=base_url, timeout=_TIMEOUT_SECONDS, headers=headers)

    def secrets(self) -> Sequence[str]:
        """Returns the values that `redact` removes."""
        raise NotImplementedError

    def redact(self, text: str) -> str:
        return redact(text, self.secrets())

    async def aclose(self) -> None:
        await self._http.aclose()

    async def _send(self, method: str, path: str, headers: Mapping[str, str], **options: Any) -> httpx2.Response:
        """Raises ServiceBusy for a lost connection, 429 and 5xx. The caller handles every other status."""
        try:
            response = await self._http.request(method, path, headers=headers, **options)
        except httpx2.HTTPError as error:
            raise ServiceBusy(f"{self._name} cannot be reached ({type(error).__name__}).") from None
        if response.status_code == 429 or response.status_code >= 500:
            seconds = retry_after(response) or (0 if response.status_code == 429 else None)
            raise ServiceBusy(f"{self._name} answered {self._summarise(response)}", seconds)
        return response

    def _summarise(self, response: httpx2.Response) -> str:
        return printable(f"{response.status_code} {headline(' '.join(self.redact(response.text).split()), 200)}")


def retry_after(response: httpx2.Response) -> float | None:
    value = response.headers.get("retry-after") or response.headers.get("x-ogw-ratelimit-reset", "")  # Feishu's
    return float(value) if value.isascii() and value.isdigit() else None
