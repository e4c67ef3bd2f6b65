"""GitHub's API: the token, rate limits, pages and conditional requests."""

import re
from collections import Counter, OrderedDict
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any, TypeVar

import httpx2
from pydantic import ValidationError

from remit.channels.channel import ServiceBusy, ServiceRefused, secret
from remit.channels.http import Client, in_brief, retry_after
from remit.channels.sparse import Sparse
from remit.settings.github import GitHub

S = TypeVar("S", bound=Sparse)
Get = Callable[[str], Awaitable[httpx2.Response]]

_REMEMBERED = 1000
_SPARING = 16  # At the rarest, one call in this many is made.
_PAUSE_SECONDS = 60  # What GitHub asks for when a limit names no time.
_ADVICE = {
    301: "The repository has moved. Put its new name in `[repos]`.",
    401: "Put a valid token in the variable that `github.token_env` names.",
    403: "Give the token access to this repository, with the permissions that docs/github.md lists.",
    404: "Check the repository's name and `github.api_url`, and that the token may see the repository. "
    "A fine-grained token cannot if its account is only a collaborator.",
}


class Refused(ServiceRefused):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status

    @property
    def is_absent(self) -> bool:
        """The thing is gone, or hidden from this token, or this server has no such endpoint."""
        return self.status != 401


class _Client(Client):
    def __init__(self, name: str, base_url: str) -> None:
        super().__init__(name, base_url)
        self._http.event_hooks["response"].append(self._notice_limit)

    @staticmethod
    async def _notice_limit(response: httpx2.Response) -> None:
        """A limit may be a 403, and may give its end as a time of day."""
        if response.status_code in (403, 429):
            await response.aread()
            if (seconds := _wait(response)) is not None:
                raise ServiceBusy("GitHub's rate limit has been reached.", seconds)


class Api:
    def __init__(self, table: GitHub) -> None:
        self.table = table
        self._client = _Client("GitHub", table.api_url)
        self._seen: OrderedDict[str, httpx2.Response] = OrderedDict()
        self._absences: Counter[str] = Counter()

    @property
    def token(self) -> str:
        token, name = secret(self.table.token_env), self.table.token_env
        if token and re.fullmatch(r"[!-~]+", token):
            return token
        # A name that is not in capitals may be the token itself, pasted in the wrong place.
        variable = name if name.isupper() else "the variable that `github.token_env` names"
        raise ServiceRefused(f"there is no usable GitHub token in {variable}.\nSet it, then start Remit again.")

    async def get(self, shape: type[S], path: str) -> S:
        return _read(shape, _json(await self._get(self.table.api_url + path)))

    async def find(self, shape: type[S], path: str) -> S | None:
        try:
            return await self.get(shape, path)
        except Refused as refused:
            if refused.is_absent:
                return None
            raise

    async def every(self, shape: type[S], path: str, inside: str = "", **query: str) -> list[S]:
        """The items of every page. Some lists come `inside` an object."""
        return await self._pages(self._get, shape, path, inside, query)

    async def any_of(self, shape: type[S], path: str, inside: str = "", **query: str) -> list[S]:
        """Like `every`, for a list that Remit can do without."""
        try:
            return await self.every(shape, path, inside, **query)
        except Refused as refused:
            if refused.is_absent:
                return []
            raise

    async def sparingly(self, shape: type[S], path: str, inside: str, **query: str) -> list[S]:
        """Like `any_of`, but asks less and less often while it is refused: refusals count against the rate limit."""
        turn = self._absences[path] + 1
        if turn % _SPARING and turn.bit_count() > 1:
            self._absences[path] = turn
            return []
        try:
            items = await self.every(shape, path, inside, **query)
        except Refused as refused:
            if not refused.is_absent:
                raise
            self._absences[path] = turn
            return []
        del self._absences[path]
        return items

    def forget_absences(self) -> None:
        self._absences.clear()

    async def afresh(self, shape: type[S], path: str, **query: str) -> list[S]:
        """Like `every`, with nothing taken from memory: for a list that decides whether to write."""
        return await self._pages(partial(self._call, "GET"), shape, path, "", query)

    async def write(self, shape: type[S], method: str, path: str, **fields: str) -> S:
        return _read(shape, _json(await self._call(method, self.table.api_url + path, json=fields)))

    async def graphql(self, query: str, **variables: Any) -> Any:
        url = f"{self.table.api_url.removesuffix('/v3')}/graphql"
        response = await self._call("POST", url, json={"query": query, "variables": variables})
        answer = _json(response)
        if not isinstance(answer, dict):
            raise _not_github()
        if answer.get("errors") and not answer.get("data"):  # Limits and time-outs come with status 200.
            raise ServiceBusy(f"GitHub's GraphQL API answered {self._brief(response)}", _wait(response))
        return answer.get("data")

    async def redirect(self, path: str) -> httpx2.Response:
        """The answer as it came, for an endpoint that points at a download."""
        return await self._call("GET", self.table.api_url + path, also=302)

    async def now(self, path: str) -> datetime:
        """By GitHub's clock, which stamps all that is polled."""
        return _sent_at(await self._call("GET", self.table.api_url + path))

    def scrubbed(self, text: str) -> str:
        return text.replace(self.token, "•••")

    async def close(self) -> None:
        await self._client.close()

    async def _pages(self, get: Get, shape: type[S], path: str, inside: str, query: dict[str, str]) -> list[S]:
        url: str | None = str(httpx2.URL(self.table.api_url + path, params={**query, "per_page": 100}))
        items: list[S] = []
        visited = set()
        while url and url not in visited:
            visited.add(url)
            response = await get(url)
            page = _json(response)
            page = page.get(inside, []) if inside and isinstance(page, dict) else page
            if not isinstance(page, list):
                raise _not_github()
            items += (_read(shape, item) for item in page)
            url = self._next_page(response)
        return items

    async def _get(self, url: str) -> httpx2.Response:
        """An answer of "not modified" does not count against the rate limit."""
        earlier = self._seen.get(url)
        headers = {"If-None-Match": earlier.headers["etag"]} if earlier else {}
        response = await self._call("GET", url, headers, also=304)
        if earlier and response.status_code == 304:
            response = earlier
        self._seen.pop(url, None)
        # A full last page keeps its tag when a further page appears, which would then be missed.
        if "etag" in response.headers and not _is_full_page(response):
            self._seen[url] = response
            if len(self._seen) > _REMEMBERED:
                self._seen.popitem(last=False)
        return response

    async def _call(
        self, method: str, url: str, headers: dict[str, str] | None = None, also: int = 0, **options: Any
    ) -> httpx2.Response:
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Accept": "application/vnd.github+json",
            "X-GitHub-Api-Version": "2022-11-28",
            **(headers or {}),
        }
        try:
            response = await self._client.request(method, url, headers, **options)
        except ServiceBusy as busy:
            raise ServiceBusy(self.scrubbed(str(busy)), busy.seconds) from None
        status = response.status_code
        if response.is_success or status == also:
            return response
        what = f"GitHub answered {method} {httpx2.URL(url).path} with {self._brief(response)}"
        raise Refused(f"{what}\n{_ADVICE.get(status, '')}".strip(), status)

    def _brief(self, response: httpx2.Response) -> str:
        return in_brief(httpx2.Response(response.status_code, text=self.scrubbed(response.text)))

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


def _wait(response: httpx2.Response) -> float | None:
    """How long a rate limit lasts. None if the answer is not one."""
    if (seconds := retry_after(response)) is not None:
        return seconds
    reset = response.headers.get("x-ratelimit-reset", "")
    spent = response.headers.get("x-ratelimit-remaining") == "0"
    if spent and reset.isdecimal():
        return max(1, int(reset) - _sent_at(response).timestamp())
    return _PAUSE_SECONDS if spent or "rate limit" in response.text.lower() else None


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


def _read(shape: type[S], value: Any) -> S:
    try:
        return shape.model_validate(value)
    except ValidationError:
        raise _not_github() from None


def _not_github() -> ServiceRefused:
    return ServiceRefused(
        "the answer from `github.api_url` is not what GitHub's API sends.\n"
        "Set it to https://api.github.com, or to https://HOST/api/v3 for GitHub Enterprise Server."
    )
