"""Jira's REST API: version 3 on Cloud, version 2 on Data Center."""

import asyncio
from base64 import b64encode
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import quote

import httpx2
from pydantic import JsonValue, ValidationError

from remit.channels.channel import ServiceBusy, ServiceRefused, secret
from remit.channels.http import Client
from remit.channels.trackers.jira import adf, wiki
from remit.channels.trackers.jira.blocks import Block
from remit.channels.trackers.jira.shapes import (
    UNKNOWN,
    Change,
    Comment,
    Issue,
    Priority,
    Project,
    ServerInfo,
    Shape,
    Status,
    Transition,
    User,
)
from remit.domain.wording import headline, printable
from remit.settings.jira import Jira

S = TypeVar("S", bound=Shape)

_PAGE = 100
_SHORT_WAIT = 10
_READ_TRIES = 3
_GATEWAY = "/ex/jira/"  # A token with scopes works only through api.atlassian.com, which has no pages.


class Declined(ServiceRefused):
    """Jira knows who is calling, and turned this one request down."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Site:
    def __init__(self, table: Jira) -> None:
        self.table = table
        self._cloud = table.flavor == "cloud"
        self._client = Client("Jira", f"{table.url}/rest/api/{3 if self._cloud else 2}/")
        self._pages = table.url

    def page_of(self, key: str) -> str:
        """Right once `myself` has been asked."""
        return f"{self._pages}/browse/{key}"

    def body(self, blocks: Sequence[Block]) -> JsonValue:
        return adf.write(blocks) if self._cloud else wiki.write(blocks)

    async def myself(self) -> User:
        me = _shaped(User, await self._call("GET", "myself"))
        if me.id == UNKNOWN:
            raise self._not_signed_in()
        if _GATEWAY in self._pages:
            self._pages = _shaped(ServerInfo, await self._call("GET", "serverInfo")).base_url.rstrip("/")
        return me

    async def project(self) -> Project:
        key = self.table.project
        if (found := await self._find(f"project/{key}")) is None:
            raise ServiceRefused(
                f"Jira shows Remit's account no project {key}.\n"
                "Check `jira.project`, and give the account the Browse Projects permission there."
            )
        return _shaped(Project, found)

    async def lacking(self, permissions: Collection[str]) -> list[str]:
        found = await self._find("mypermissions", projectKey=self.table.project, permissions=",".join(permissions))
        held = _part(found or {}, "permissions") or {}
        return [name for name in permissions if name in held and not held[name].get("havePermission")]

    async def priorities(self) -> list[Priority]:
        """The highest first. Cloud has deprecated the plain list, but its successor takes an administrator's scope."""
        with suppress(Declined):
            return _all(Priority, await self._call("GET", "priority"))
        with suppress(Declined):
            first = await self._call("GET", "priority/search")
            return _all(Priority, await self._with_rest(first, "values", "priority/search"))
        return []

    async def statuses(self) -> list[Status]:
        return _all(Status, await self._find("status"))

    async def search(self, jql: str, fields: Sequence[str]) -> list[Issue]:
        """May lag behind writes."""
        query: dict[str, str | int] = {"jql": jql, "fields": ",".join(fields), "maxResults": _PAGE}
        if not self._cloud:
            first = await self._call("GET", "search", params=query)
            return _all(Issue, await self._with_rest(first, "issues", "search", **query))
        issues, tokens = [], set()
        while True:
            page = await self._call("GET", "search/jql", params=query)
            issues += _all(Issue, _part(page, "issues"))
            if not (token := page.get("nextPageToken")) or page.get("isLast"):
                return issues
            if token in tokens:
                raise ServiceBusy("Jira's search gave the same page twice.")
            tokens.add(token)
            query["nextPageToken"] = token

    async def last_number(self) -> int:
        """Of the project's issues that the search knows."""
        query = {"jql": f'project = "{self.table.project}" ORDER BY key DESC', "fields": "updated", "maxResults": 1}
        page = await self._call("GET", "search/jql" if self._cloud else "search", params=query)
        numbers = (it.key.rpartition("-")[2] for it in _all(Issue, _part(page, "issues")))
        return max(map(int, filter(str.isdecimal, numbers)), default=0)

    async def issue(self, key: str, fields: Sequence[str]) -> Issue | None:
        found = await self._find(_issue(key), fields=",".join(fields), expand="names")
        return None if found is None else _shaped(Issue, found)

    async def changelog(self, key: str) -> list[Change] | None:
        """All of it, the oldest first, or None if Jira does not show all of it."""
        path = f"{_issue(key)}/changelog"
        if self._cloud and (first := await self._find(path, maxResults=_PAGE)) is not None:
            entries = await self._with_rest(first, "values", path, maxResults=_PAGE)
        else:
            first = _part(await self._find(_issue(key), fields="updated", expand="changelog") or {}, "changelog") or {}
            entries = _part(first, "histories")
        if entries is None or len(entries) < (first.get("total") or 0):
            return None
        return sorted(_all(Change, entries), key=lambda it: (it.created, len(it.id), it.id))

    async def comments(self, key: str) -> list[Comment]:
        path = f"{_issue(key)}/comment"
        first = await self._find(path, maxResults=_PAGE) or {}
        return _all(Comment, await self._with_rest(first, "comments", path, maxResults=_PAGE))

    async def transitions(self, key: str) -> list[Transition]:
        found = await self._find(f"{_issue(key)}/transitions", expand="transitions.fields")
        return _all(Transition, _part(found or {}, "transitions"))

    async def move(self, key: str, transition: str, fields: dict[str, JsonValue], mark: str) -> None:
        """The mark goes into the changelog with the move."""
        request = {"transition": {"id": transition}, "historyMetadata": {"extraData": {"remit": mark}}}
        await self._call("POST", f"{_issue(key)}/transitions", json=request | ({"fields": fields} if fields else {}))

    async def comment(self, key: str, body: JsonValue) -> None:
        await self._call("POST", f"{_issue(key)}/comment", json={"body": body})

    async def attach(self, key: str, name: str, media_type: str, data: bytes) -> None:
        await self._call("POST", f"{_issue(key)}/attachments", files={"file": (name, data, media_type)})

    async def create(self, fields: dict[str, JsonValue]) -> str:
        return _shaped(Issue, await self._call("POST", "issue", json={"fields": fields})).key

    async def link(self, blocker: str, blocked: str) -> None:
        ends = {"inwardIssue": {"key": blocker}, "outwardIssue": {"key": blocked}}
        await self._call("POST", "issueLink", json={"type": {"name": self.table.link_type}, **ends})

    async def aclose(self) -> None:
        await self._client.close()

    async def _with_rest(self, page: Any, name: str, path: str, **query: str | int) -> list[Any]:
        """Jira may give shorter pages than were asked for."""
        items = list(_part(page, name) or ())
        while page.get(name) and (page.get("isLast") is False or len(items) < (page.get("total") or 0)):
            page = await self._call("GET", path, params=query | {"startAt": len(items)})
            items += _part(page, name) or ()
        return items

    async def _find(self, path: str, **query: str | int) -> Any:
        try:
            return await self._call("GET", path, params=query)
        except Declined as error:
            if error.status != 404:
                raise
            return None

    async def _call(self, method: str, path: str, **options: Any) -> Any:
        response = await self._request(method, path, **options)
        status, headers = response.status_code, response.headers
        # With a dead token Jira may serve the request as an anonymous one, and say so only in a header.
        denied = "AUTHENTICAT" in headers.get("x-seraph-loginreason", "") or headers.get("x-ausername") == "anonymous"
        if status == 401 and "scope does not match" in response.text:
            raise Declined(
                f"the token in {self.table.token_env} lacks the scope for {method} {path}.\n"
                "Make one with read:jira-user, read:jira-work and write:jira-work.",
                status,
            )
        if status == 401 or denied:
            raise self._not_signed_in()
        if response.is_redirect or (status, path) in ((404, "myself"), (410, "myself"), (410, "search")):
            raise self._not_jira(f"answered {status}")
        if not response.is_success:
            cause = headline(self._without_secrets(_complaint(response)), 300)
            raise Declined(
                f"Jira declined {method} {path}: {status} {cause}\n"
                "Check the `[jira]` settings and the account's permissions with `remit doctor`.",
                status,
            )
        try:
            return response.json() if response.content else {}
        except ValueError:
            raise self._not_jira("did not answer in JSON") from None

    async def _request(self, method: str, path: str, **options: Any) -> httpx2.Response:
        """A read sits out a short throttle: a poll that began anew each time might never get through a large board."""
        headers = {
            "Authorization": self._authorization(),
            "Accept": "application/json",
            "X-Atlassian-Token": "no-check",
        }
        tries = _READ_TRIES if method == "GET" else 1
        while True:
            try:
                return await self._client.request(method, path, headers, **options)
            except ServiceBusy as busy:
                tries -= 1
                if not tries or busy.seconds is None or busy.seconds > _SHORT_WAIT:
                    raise ServiceBusy(self._without_secrets(str(busy)), busy.seconds) from None
                await asyncio.sleep(busy.seconds)

    def _authorization(self) -> str:
        table = self.table
        token = secret(table.token_env)
        if not token or not (token.isascii() and token.isprintable()):
            kind = "an API token" if self._cloud else "a personal access token"
            raise ServiceRefused(f"{table.token_env} holds no token for Jira.\nSet it to {kind} of Remit's account.")
        if not self._cloud:
            return f"Bearer {token}"
        if not table.user:
            raise ServiceRefused("Jira Cloud needs `jira.user`.\nSet it to the email address of Remit's account.")
        return "Basic " + b64encode(f"{table.user}:{token}".encode()).decode()

    def _without_secrets(self, text: str) -> str:
        for hidden in (self._authorization().partition(" ")[2], secret(self.table.token_env) or ""):
            text = text.replace(hidden, "[secret]")
        return printable(text)

    def _not_signed_in(self) -> ServiceRefused:
        others = "`jira.user` and `jira.flavor`" if self._cloud else "`jira.flavor`"
        advice = f"It may have expired. Check {others} too."
        if self._cloud and _GATEWAY not in self.table.url:
            advice += f" A token with scopes needs `jira.url` to be https://api.atlassian.com{_GATEWAY}CLOUD_ID."
        return ServiceRefused(f"Jira did not accept the token in {self.table.token_env}.\n{advice}")

    def _not_jira(self, what: str) -> ServiceRefused:
        return ServiceRefused(
            f"{self.table.url} {what} where Jira's API should be.\nCheck `jira.url` and `jira.flavor`."
        )


def _issue(key: str) -> str:
    return f"issue/{quote(key, safe='')}"


def _complaint(response: httpx2.Response) -> str:
    try:
        said = response.json()
        return "; ".join([*said.get("errorMessages", ()), *(f"{k}: {v}" for k, v in said.get("errors", {}).items())])
    except (ValueError, AttributeError, TypeError):
        return response.reason_phrase


def _part(data: Any, name: str) -> Any:
    if not isinstance(data, dict):
        raise _unreadable(name)
    return data.get(name)


def _all(shape: type[S], data: Any) -> list[S]:
    return [_shaped(shape, it) for it in data or ()]


def _shaped(shape: type[S], data: Any) -> S:
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        raise _unreadable(".".join(map(str, (shape.__name__.lower(), *error.errors()[0]["loc"])))) from None


def _unreadable(part: str) -> ServiceRefused:
    return ServiceRefused(f"Jira's answer cannot be read, at `{part}`.\nCheck `jira.url` and `jira.flavor`.")
