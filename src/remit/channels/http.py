"""The HTTP client that channels share. It tells temporary failures from permanent ones."""

from collections.abc import Mapping, Sequence
from typing import Any

import httpx2

from remit import __version__
from remit.channels.channel import ServiceBusy
from remit.domain.wording import headline, printable

_TIMEOUT_SECONDS = 30


class Client:
    def __init__(self, name: str, base_url: str) -> None:
        self.name = name
        # Redirects are not followed, so a token goes only where the settings say.
        self._http = httpx2.AsyncClient(
            base_url=base_url, timeout=_TIMEOUT_SECONDS, headers={"User-Agent": f"remit/{__version__}"}
        )

    async def request(
        self, method: str, path: str, headers: Mapping[str, str], secrets: Sequence[str], **options: Any
    ) -> httpx2.Response:
        """Raises ServiceBusy for a lost connection, 429 and 5xx. The caller handles every other status."""
        try:
            response = await self._http.request(method, path, headers=headers, **options)
        except httpx2.HTTPError as error:
            raise ServiceBusy(f"{self.name} cannot be reached ({type(error).__name__}).") from None
        if response.status_code == 429 or response.status_code >= 500:
            raise ServiceBusy(f"{self.name} answered {summarise(response, *secrets)}", retry_after(response))
        return response

    async def close(self) -> None:
        await self._http.aclose()


def retry_after(response: httpx2.Response) -> float | None:
    value = response.headers.get("retry-after") or response.headers.get(
        "x-ogw-ratelimit-reset", ""
    )  # Feishu's name for it
    return float(value) if value.isascii() and value.isdigit() else None


def summarise(response: httpx2.Response, *secrets: str) -> str:
    return printable(f"{response.status_code} {headline(' '.join(redact(response.text, *secrets).split()), 200)}")


def redact(text: str, *secrets: str) -> str:
    for secret in filter(None, secrets):
        text = text.replace(secret, "[secret]")
    return text
