"""What the forges' REST APIs share: a token, pages, conditional requests and errors."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2
from pydantic import ValidationError

from remit.channels.channel import ApiError
from remit.channels.http import Client
from remit.channels.payload import P
from remit.credentials import forge_token, forget_token
from remit.domain.errors import ServiceRefused
from remit.settings.forges import ForgeTable

_CACHE_SIZE = 1000


@contextmanager
def if_available() -> Iterator[None]:
    """Ignores the error for something that is gone, hidden from this token, or not on this server."""
    try:
        yield
    except ApiError as error:
        if error.code == 401:
            raise


class Api(Client):
    page_size = ("per_page", 100)
    address_key = "url"
    """The setting that says where the forge is."""

    def __init__(self, table: ForgeTable, root: str, headers: Mapping[str, str] = {}) -> None:
        super().__init__(table.title, root)
        self.table = table
        self.root = root
        self._headers = headers
        self._token = ""
        self._cache: dict[str, httpx2.Response] = {}

    async def get(self, model: type[P], path: str) -> P:
        return self._parse(model, self._json(await self._get(self.root + path)))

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
        url: str | None = str(httpx2.URL(self.root + path, params=dict([*query.items(), self.page_size])))
        pages: list[list[Any]] = []
        while url:
            response = await self._get(url) if cached else await self._call("GET", url)
            page = self._json(response)
            page = (page.get(inside) if inside and isinstance(page, dict) else page) or []
            if not isinstance(page, list):
                raise self._not_the_api()
            if page in pages:
                break
            pages.append(page)
            url = self._next_page(response, len(page))
        return [self._parse(model, item) for page in pages for item in page]

    async def list_optional(self, model: type[P], path: str, inside: str = "", **query: str) -> list[P]:
        """Like `list_all`, but a list that is not available counts as empty."""
        with if_available():
            return await self.list_all(model, path, inside, query)
        return []

    async def write(self, model: type[P], method: str, path: str, **fields: Any) -> P:
        return self._parse(model, self._json(await self._call(method, self.root + path, json=fields)))

    async def raw(self, path: str, also_ok: int = 0) -> httpx2.Response:
        return await self._call("GET", self.root + path, also_ok=also_ok)

    async def now(self, path: str) -> datetime:
        """Returns the time on the forge's clock, which all polled timestamps use."""
        return sent_at(await self.raw(path))

    def secrets(self) -> tuple[str]:
        return (self._token,)

    def _advice(self, status: int) -> str:
        source = self.table.source
        return {
            301: "The repository has moved. Put its new name in `[repos]`.",
            401: f"Put a valid token in the variable that `{source}.token_env` names.",
            403: f"Give the token access to this repository, with the permissions that docs/{source}.md lists.",
            404: f"Check the repository's name and `{source}.{self.address_key}`, and that the token may see it.",
        }.get(status, "")

    def _next_page(self, response: httpx2.Response, items: int) -> str | None:
        """By number: a self-hosted forge's links name its public address, which Remit may not be using."""
        if "next" not in response.links and items != self.page_size[1]:
            return None
        return str(response.url.copy_set_param("page", int(response.url.params.get("page", 1)) + 1))

    async def _get(self, url: str) -> httpx2.Response:
        """A conditional GET. A 304 response does not count against a rate limit."""
        cached = self._cache.get(url)
        headers = {"If-None-Match": cached.headers["etag"]} if cached else {}
        response = await self._call("GET", url, headers, also_ok=304)
        if cached and response.status_code == 304:
            response = cached
        self._cache.pop(url, None)
        # A full last page keeps its ETag when another page is added, which would then be missed.
        if "etag" in response.headers and not self._is_full_page(response):
            self._cache[url] = response
            if len(self._cache) > _CACHE_SIZE:
                del self._cache[next(iter(self._cache))]
        return response

    async def _call(
        self, method: str, url: str, headers: Mapping[str, str] = {}, also_ok: int = 0, **options: Any
    ) -> httpx2.Response:
        for _ in range(2):
            self._token = await forge_token(self.table)
            all_headers = {"Authorization": f"Bearer {self._token}", **self._headers, **headers}
            response = await self._send(method, url, all_headers, **options)
            if (status := response.status_code) != 401 or not forget_token(self.table):
                break
        if response.is_success or status == also_ok:
            return response
        message = f"{self.table.title} answered {method} {httpx2.URL(url).path} with {self._summarise(response)}"
        raise ApiError(f"{message}\n{self._advice(status)}".strip(), status)

    def _is_full_page(self, response: httpx2.Response) -> bool:
        page = self._json(response)
        return isinstance(page, list) and len(page) >= self.page_size[1]

    def _json(self, response: httpx2.Response) -> Any:
        try:
            return response.json()
        except ValueError:
            raise self._not_the_api() from None

    def _parse(self, model: type[P], value: Any) -> P:
        try:
            return model.model_validate(value)
        except ValidationError:
            raise self._not_the_api() from None

    def _not_the_api(self) -> ServiceRefused:
        table = self.table
        return ServiceRefused(
            f"the answer from `{table.source}.{self.address_key}` is not what {table.title}'s API sends.\n"
            f"Set it as docs/{table.source}.md shows."
        )


def sent_at(response: httpx2.Response) -> datetime:
    try:
        return parsedate_to_datetime(response.headers.get("date", "")).astimezone(UTC)
    except ValueError:
        return datetime.now(UTC)
