"""What is GitHub's own in its API: rate limits, links between pages, and GraphQL."""

from collections import Counter
from typing import Any

import httpx2

from remit.channels.forges.api import Api, if_available, sent_at
from remit.channels.http import retry_after
from remit.channels.payload import P
from remit.domain.errors import ServiceBusy, ServiceRefused
from remit.settings.forges import GitHub

_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_MAX_BACKOFF = 16  # At the rarest, one call in this many is made.
_PAUSE_SECONDS = 60  # What GitHub asks for when a limit names no time.


class GitHubApi(Api):
    address_key = "api_url"

    def __init__(self, table: GitHub) -> None:
        super().__init__(table, table.api_url, _HEADERS)
        self._http.event_hooks["response"].append(_raise_on_rate_limit)
        self._misses: Counter[str] = Counter()

    async def list_with_backoff(self, model: type[P], path: str, inside: str, **query: str) -> list[P]:
        """Like `list_optional`, but asks ever less often while it fails: failures count against the rate limit."""
        misses = self._misses[path] + 1
        if misses % _MAX_BACKOFF == 0 or misses.bit_count() == 1:
            with if_available():
                items = await self.list_all(model, path, inside, query)
                del self._misses[path]
                return items
        self._misses[path] = misses
        return []

    def reset_backoff(self) -> None:
        self._misses.clear()

    async def graphql(self, query: str, **variables: Any) -> Any:
        url = f"{self.root.removesuffix('/v3')}/graphql"
        response = await self._call("POST", url, json={"query": query, "variables": variables})
        answer = self._json(response)
        if not isinstance(answer, dict):
            raise self._not_the_api()
        if answer.get("errors") and not answer.get("data"):  # Limits and time-outs come with status 200.
            message = f"GitHub's GraphQL API answered {self._summarise(response)}"
            raise ServiceBusy(message, _rate_limit_seconds(response))
        return answer.get("data")

    def _advice(self, status: int) -> str:
        more = " A fine-grained token cannot if its account is only a collaborator." if status == 404 else ""
        return super()._advice(status) + more

    def _next_page(self, response: httpx2.Response, items: int) -> str | None:
        if not (link := response.links.get("next", {}).get("url")):
            return None
        url, home = response.url.join(link), response.url
        if (url.scheme, url.host, url.port) != (home.scheme, home.host, home.port):
            raise ServiceRefused(
                f"GitHub's next page is on another host, {url.host}, where Remit does not send the token.\n"
                "Set `github.api_url` to the address that the server itself uses."
            )
        return str(url)


async def _raise_on_rate_limit(response: httpx2.Response) -> None:
    """A rate limit may come as a 403, and may give its end as a timestamp."""
    if response.status_code in (403, 429):
        await response.aread()
        if (seconds := _rate_limit_seconds(response)) is not None:
            raise ServiceBusy("GitHub's rate limit has been reached.", seconds)


def _rate_limit_seconds(response: httpx2.Response) -> float | None:
    """Returns how long a rate limit lasts, or None if the response is not about one."""
    if (seconds := retry_after(response)) is not None:
        return seconds
    reset = response.headers.get("x-ratelimit-reset", "")
    exhausted = response.headers.get("x-ratelimit-remaining") == "0"
    if exhausted and reset.isdecimal():
        return max(1, int(reset) - sent_at(response).timestamp())
    return _PAUSE_SECONDS if exhausted or "rate limit" in response.text.lower() else None
