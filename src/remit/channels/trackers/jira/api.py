"""Jira's REST API: version 3 on Cloud, version 2 on Data Center."""

import asyncio
from base64 import b64encode
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import httpx2
from pydantic import JsonValue, ValidationError

from remit.channels.channel import ApiError, secret
from remit.channels.http import Client
from remit.channels.payload import P
from remit.channels.trackers.jira import adf, wiki
from remit.channels.trackers.jira.blocks import Block
from remit.channels.trackers.jira.payloads import (
    UNKNOWN,
    Change,
    Comment,
    Issue,
    Priority,
    Project,
    ServerInfo,
    Status,
    Transition,
    User,
)
from remit.domain.errors import ServiceBusy, ServiceRefused
from remit.domain.wording import headline, printable
from remit.settings.jira import Jira

_PAGE_SIZE = 100
_MAX_READ_WAIT = 10
_READ_TRIES = 3
_GATEWAY = "/ex/jira/"  # Scoped tokens work only through api.atlassian.com, which serves no web pages.


class Api(Client):
    def __init__(self, table: Jira) -> None:
        self.table = table
        self._cloud = table.flavor == "cloud"
        super().__init__("Jira", f"{table.url}/rest/api/{3 if self._cloud else 2}/")
        self._web_url = table.url

    def issue_url(self, key: str) -> str:
        """Call `myself` first, which finds the site's address behind the gateway."""
        return f"{self._web_url}/browse/{key}"

    def body(self, blocks: Sequence[Block]) -> JsonValue:
        return adf.write(blocks) if self._cloud else wiki.write(blocks)

    async def myself(self) -> User:
        me = _parse(User, await self._call("GET", "myself"))
        if me.id == UNKNOWN:
            raise self._not_signed_in()
        if _GATEWAY in self._web_url:
            self._web_url = _parse(ServerInfo, await self._call("GET", "serverInfo")).base_url.rstrip("/")
        return me

    async def project(self) -> Project:
        key = self.table.project
        if (found := await self._find(f"project/{key}")) is None:
            raise ServiceRefused(
                f"Jira shows Remit's account no project {key}.\n"
                "Check `jira.project`, and give the account the Browse Projects permission there."
            )
        return _parse(Project, found)

    async def missing_permissions(self, permissions: Collection[str]) -> list[str]:
        found = await self._find("mypermissions", projectKey=self.table.project, permissions=",".join(permissions))
        granted = _field(found or {}, "permissions") or {}
        return [name for name in permissions if name in granted and not granted[name].get("havePermission")]

    async def priorities(self) -> list[Priority]:
        """Highest first. Cloud has deprecated the plain list, but its successor needs an administrator's scope."""
        with suppress(ApiError):
            return _parse_all(Priority, await self._call("GET", "priority"))
        with suppress(ApiError):
            first = await self._call("GET", "priority/search")
            return _parse_all(Priority, await self._all_pages(first, "values", "priority/search"))
        return []

    async def done_statuses(self) -> set[str]:
        return {status.id for status in _parse_all(Status, await self._find("status")) if status.done}

    async def search(self, jql: str, fields: Sequence[str]) -> list[Issue]:
        """The results may lag behind writes."""
        query: dict[str, str | int] = {"jql": jql, "fields": ",".join(fields), "maxResults": _PAGE_SIZE}
        if not self._cloud:
            first = await self._call("GET", "search", params=query)
            return _parse_all(Issue, await self._all_pages(first, "issues", "search", **query))
        issues, tokens = [], set()
        while True:
            page = await self._call("GET", "search/jql", params=query)
            issues += _parse_all(Issue, _field(page, "issues"))
            if not (token := page.get("nextPageToken")) or page.get("isLast"):
                return issues
            if token in tokens:
                raise ServiceBusy("Jira's search gave the same page twice.")
            tokens.add(token)
            query["nextPageToken"] = token

    async def last_number(self) -> int:
        """Returns the highest issue number in the project that the search has indexed."""
        query = {"jql": f'project = "{self.table.project}" ORDER BY key DESC', "fields": "updated", "maxResults": 1}
        page = await self._call("GET", "search/jql" if self._cloud else "search", params=query)
        numbers = (issue.key.rpartition("-")[2] for issue in _parse_all(Issue, _field(page, "issues")))
        return max(map(int, filter(str.isdecimal, numbers)), default=0)

    async def issue(self, key: str, fields: Sequence[str]) -> Issue | None:
        found = await self._find(_issue_path(key), fields=",".join(fields), expand="names")
        return None if found is None else _parse(Issue, found)

    async def changelog(self, key: str) -> list[Change] | None:
        """Returns the changelog oldest first, or None if Jira does not show all of it."""
        path = f"{_issue_path(key)}/changelog"
        if self._cloud and (first := await self._find(path, maxResults=_PAGE_SIZE)) is not None:
            entries = await self._all_pages(first, "values", path, maxResults=_PAGE_SIZE)
        else:
            issue = await self._find(_issue_path(key), fields="updated", expand="changelog")
            first = _field(issue or {}, "changelog") or {}
            entries = _field(first, "histories")
        if entries is None or len(entries) < (first.get("total") or 0):
            return None
        return sorted(_parse_all(Change, entries), key=lambda change: (change.created, len(change.id), change.id))

    async def comments(self, key: str) -> list[Comment]:
        path = f"{_issue_path(key)}/comment"
        first = await self._find(path, maxResults=_PAGE_SIZE) or {}
        return _parse_all(Comment, await self._all_pages(first, "comments", path, maxResults=_PAGE_SIZE))

    async def transitions(self, key: str) -> list[Transition]:
        found = await self._find(f"{_issue_path(key)}/transitions", expand="transitions.fields")
        return _parse_all(Transition, _field(found or {}, "transitions"))

    async def move(self, key: str, transition: str, fields: dict[str, JsonValue], mark: str) -> None:
        """Runs a transition, and records `mark` with it in the changelog."""
        request = {"transition": {"id": transition}, "historyMetadata": {"extraData": {"remit": mark}}}
        body = request | ({"fields": fields} if fields else {})
        await self._call("POST", f"{_issue_path(key)}/transitions", json=body)

    async def comment(self, key: str, body: JsonValue, restriction: dict[str, JsonValue]) -> None:
        await self._call("POST", f"{_issue_path(key)}/comment", json={"body": body, **restriction})

    async def attach(self, key: str, name: str, media_type: str, data: bytes) -> None:
        await self._call("POST", f"{_issue_path(key)}/attachments", files={"file": (name, data, media_type)})

    async def create(self, fields: dict[str, JsonValue]) -> str:
        return _parse(Issue, await self._call("POST", "issue", json={"fields": fields})).key

    async def link(self, blocker: str, blocked: str) -> None:
        ends = {"inwardIssue": {"key": blocker}, "outwardIssue": {"key": blocked}}
        await self._call("POST", "issueLink", json={"type": {"name": self.table.link_type}, **ends})

    async def _all_pages(self, page: Any, name: str, path: str, **query: str | int) -> list[Any]:
        """Jira may give shorter pages than were asked for."""
        items = list(_field(page, name) or ())
        while page.get(name) and (page.get("isLast") is False or len(items) < (page.get("total") or 0)):
            page = await self._call("GET", path, params=query | {"startAt": len(items)})
            items += _field(page, name) or ()
        return items

    async def _find(self, path: str, **query: str | int) -> Any:
        try:
            return await self._call("GET", path, params=query)
        except ApiError as error:
            if error.code != 404:
                raise
            return None

    async def _call(self, method: str, path: str, **options: Any) -> Any:
        response = await self._request(method, path, **options)
        status, headers = response.status_code, response.headers
        # With an expired token Jira may treat the request as anonymous, and say so only in a header.
        denied = "AUTHENTICAT" in headers.get("x-seraph-loginreason", "") or headers.get("x-ausername") == "anonymous"
        if status == 401 and "scope does not match" in response.text:
            raise ApiError(
                f"the token in {self.table.token_env} lacks the scope for {method} {path}.\n"
                "Make one with read:jira-user, read:jira-work and write:jira-work.",
                status,
            )
        if status == 401 or denied:
            raise self._not_signed_in()
        if response.is_redirect or (status, path) in ((404, "myself"), (410, "myself"), (410, "search")):
            raise self._not_jira(f"answered {status}")
        if not response.is_success:
            cause = headline(printable(self.redact(_error_text(response))), 300)
            raise ApiError(
                f"Jira declined {method} {path}: {status} {cause}\n"
                "Check the `[jira]` settings and the account's permissions with `remit doctor`.",
                status,
            )
        try:
            return response.json() if response.content else {}
        except ValueError:
            raise self._not_jira("did not answer in JSON") from None

    async def _request(self, method: str, path: str, **options: Any) -> httpx2.Response:
        """Reads wait out a short rate limit. A poll that restarted each time might never finish a large board."""
        headers = {
            "Authorization": self._authorization(),
            "Accept": "application/json",
            "X-Atlassian-Token": "no-check",
        }
        tries = _READ_TRIES if method == "GET" else 1
        while True:
            try:
                return await self._send(method, path, headers, **options)
            except ServiceBusy as busy:
                tries -= 1
                if not tries or busy.seconds is None or busy.seconds > _MAX_READ_WAIT:
                    raise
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

    def secrets(self) -> tuple[str, str]:
        return self._authorization().partition(" ")[2], secret(self.table.token_env) or ""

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


def _issue_path(key: str) -> str:
    return f"issue/{quote(key, safe='')}"


def _error_text(response: httpx2.Response) -> str:
    try:
        body = response.json()
        return "; ".join([*body.get("errorMessages", ()), *(f"{k}: {v}" for k, v in body.get("errors", {}).items())])
    except (ValueError, AttributeError, TypeError):
        return response.reason_phrase


def _field(data: Any, name: str) -> Any:
    if not isinstance(data, dict):
        raise _unreadable(name)
    return data.get(name)


def _parse_all(model: type[P], data: Any) -> list[P]:
    return [_parse(model, item) for item in data or ()]


def _parse(model: type[P], data: Any) -> P:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise _unreadable(".".join(map(str, (model.__name__.lower(), *error.errors()[0]["loc"])))) from None


def _unreadable(part: str) -> ServiceRefused:
    return ServiceRefused(f"Jira's answer cannot be read, at `{part}`.\nCheck `jira.url` and `jira.flavor`.")
