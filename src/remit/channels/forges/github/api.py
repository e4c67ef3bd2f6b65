"""GitHub's API: authentication, rate limits, pagination and conditional requests."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2
from pydantic import ValidationError

from remit.channels.channel import ApiError, ServiceBusy, ServiceRefused, secret
from remit.channels.http import Client, retry_after
from remit.channels.payload import P
from remit.settings.github import GitHub

_CACHE_SIZE = 1000
_MAX_BACKOFF = 16  # At the rarest, one call in this many is made.
_PAUSE_SECONDS = 60  # What GitHub asks for when a limit names no time.
_ADVICE = {
    301: "The repository has moved. Put its new name in `[repos]`.",
    401: "Put a valid token in the variable that `github.token_env` names.",
    403: "Give the token access to this repository, with the permissions that docs/github.md lists.",
    404: "Check the repository's name and `github.api_url`, and that the token may see the repository. "
    "A fine-grained token cannot if its account is only a collaborator.",
}


@contextmanager
def if_available() -> Iterator[None]:
    """Ignores the error for something that is gone, hidden from this token, or not on this server."""
    try:
        yield
    except ApiError as error:
        if error.code == 401:
            raise


class Api(Client):
    def __init__(self, table: GitHub) -> None:
        self.table = table
        super().__init__("GitHub", table.api_url)
        self._http.event_hooks["response"].append(_raise_on_rate_limit)
        self._cache: dict[str, httpx2.Response] = {}
        self._misses: Counter[str] = Counter()

    @property
    def token(self) -> str:
        token, name = secret(self.table.token_env), self.table.token_env
        if token and re.fullmatch(r"[!-~]+", token):
            return token
        # A name that is not in capitals may be the token itself, pasted in the wrong place.
        variable = name if name.isupper() else "the variable that `github.token_env` names"
        raise ServiceRefused(f"there is no usable GitHub token in {variable}.\nSet it, then start Remit again.")

    async def get(self, model: type[P], path: str) -> P:
        return _parse(model, _json(await self._get(self.table.api_url + path)))

    async def find(self, model: type[P], path: str) -> P | None:
        with if_available():
            return await self.get(model, path)
        return None

    async def list_all(
        self, model: type[P], path: str, inside: str = "", query: Mapping[str, str] = {}, *, cached: bool = True
    ) -> list[P]:
        """Returns the items of every page. `inside` names the field, where a list is wrapped in an object.

        A list that decides whether to write must not be `cached`.
        """
        url: str | None = str(httpx2.URL(self.table.api_url + path, params={**query, "per_page": 100}))
        items: list[P] = []
        visited = set()
        while url and url not in visited:
            visited.add(url)
            response = await self._get(url) if cached else await self._call("GET", url)
            page = _json(response)
            page = page.get(inside, []) if inside and isinstance(page, dict) else page
            if not isinstance(page, list):
                raise _not_github()
            items += (_parse(model, item) for item in page)
            url = self._next_page(response)
        return items

    async def list_optional(self, model: type[P], path: str, inside: str = "", **query: str) -> list[P]:
        """Like `list_all`, but a list that is not available counts as empty."""
        with if_available():
            return await self.list_all(model, path, inside, query)
        return []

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

    async def write(self, model: type[P], method: str, path: str, **fields: str) -> P:
        return _parse(model, _json(await self._call(method, self.table.api_url + path, json=fields)))

    async def graphql(self, query: str, **variables: Any) -> Any:
        url = f"{self.table.api_url.removesuffix('/v3')}/graphql"
        response = await self._call("POST", url, json={"query": query, "variables": variables})
        answer = _json(response)
        if not isinstance(answer, dict):
            raise _not_github()
        if answer.get("errors") and not answer.get("data"):  # Limits and time-outs come with status 200.
            message = f"GitHub's GraphQL API answered {self._summarise(response)}"
            raise ServiceBusy(message, _rate_limit_seconds(response))
        return answer.get("data")

    async def redirect(self, path: str) -> httpx2.Response:
        """Returns the raw response of an endpoint that redirects to a download."""
        return await self._call("GET", self.table.api_url + path, also_ok=302)

    async def now(self, path: str) -> datetime:
        """Returns the time on GitHub's clock, which all polled timestamps use."""
        return _sent_at(await self._call("GET", self.table.api_url + path))

    def secrets(self) -> tuple[str]:
        return (self.token,)

    async def _get(self, url: str) -> httpx2.Response:
        """A conditional GET. A 304 response does not count against the rate limit."""
        cached = self._cache.get(url)
        headers = {"If-None-Match": cached.headers["etag"]} if cached else {}
        response = await self._call("GET", url, headers, also_ok=304)
        if cached and response.status_code == 304:
            response = cached
        self._cache.pop(url, None)
        # A full last page keeps its ETag when another page is added, which would then be missed.
        if "etag" in response.headers and not _is_full_page(response):
            self._cache[url] = response
            if len(self._cache) > _CACHE_SIZE:
                del self._cache[next(iter(self._cache))]
        return response

    async def _call(
        self, method: str, url: str, headers: Mapping[str, str] = {}, also_ok: int = 0, **options: Any
    ) -> httpx2.Response:
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Accept": "application/vnd.github+json",
            "X-GitHub-Api-Version": "2022-11-28",
            **headers,
        }
        response = await self._send(method, url, headers, **options)
        status = response.status_code
        if response.is_success or status == also_ok:
            return response
        message = f"GitHub answered {method} {httpx2.URL(url).path} with {self._summarise(response)}"
        raise ApiError(f"{message}\n{_ADVICE.get(status, '')}".strip(), status)

    def _next_page(self, response: httpx2.Response) -> str | None:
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
        return max(1, int(reset) - _sent_at(response).timestamp())
    return _PAUSE_SECONDS if exhausted or "rate limit" in response.text.lower() else None


def _sent_at(response: httpx2.Response) -> datetime:
    try:
        return parsedate_to_datetime(response.headers.get("date", "")).astimezone(UTC)
    except ValueError:
        return datetime.now(UTC)


def _is_full_page(response: httpx2.Response) -> bool:
    page = _json(response)
    return isinstance(page, list) and len(page) >= 100


def _json(response: httpx2.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        raise _not_github() from None


def _parse(model: type[P], value: Any) -> P:
    try:
        return model.model_validate(value)
    except ValidationError:
        raise _not_github() from None


def _not_github() -> ServiceRefused:
    return ServiceRefused(
        "the answer from `github.api_url` is not what GitHub's API sends.\n"
        "Set it to https://api.github.com, or to https://HOST/api/v3 for GitHub Enterprise Server."
    )
