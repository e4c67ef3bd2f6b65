"""GitHub as a channel."""

import logging
import re
from collections.abc import Mapping
from urllib.parse import quote, urlsplit

from pydantic import JsonValue

from remit.app import App
from remit.channels.channel import ApiError, Channel, Discussion, Followed, Polled, Received, ServiceRefused, secret
from remit.channels.forges.github import logs, markdown, pulls, webhook
from remit.channels.forges.github.api import Api
from remit.channels.forges.github.events import parse_thread, thread_name
from remit.channels.forges.github.payloads import PROJECT, Comment, Issue, Permission, Post, Project, User
from remit.channels.forges.github.polling import Poller
from remit.domain.notice import Notice, PullRequest
from remit.domain.trigger import Incoming
from remit.settings.github import GitHub
from remit.settings.intake import Rule

_log = logging.getLogger(__name__)

_POLL_SECONDS, _CATCH_UP_SECONDS = 30, 600
_RANKS = {"read": 1, "triage": 2, "write": 3, "maintain": 4, "admin": 5}


class GitHubChannel(Channel):
    source = "github"
    table: GitHub

    def __init__(self, app: App, table: GitHub) -> None:
        super().__init__(app, table)
        self._api = Api(table)
        self._pollers: dict[str, Poller] = {}
        has_webhook = secret(table.webhook_secret_env)
        self.poll_seconds = table.poll_seconds or (_CATCH_UP_SECONDS if has_webhook else _POLL_SECONDS)

    @classmethod
    def covers(cls, app: App, rule: Rule, project: str) -> bool:
        return project.casefold() == (app.settings.repos[rule.repo].github or "").casefold()

    @classmethod
    def lists(cls, rule: Rule, author: str) -> bool:
        return author.lower() in map(str.lower, rule.requesters)

    def receive(self, headers: Mapping[str, str], body: bytes) -> Received:
        webhook.verify(self.table, headers, body)
        return Received(webhook.read(headers, body, self.table.handle))

    async def poll(self, cursor: JsonValue, followed: Followed) -> Polled:
        cursors = dict(cursor) if isinstance(cursor, dict) else {}
        threads = [parse_thread(thread) for thread in followed.threads]
        commits = {project.lower(): ids for project, ids in (followed.commits or {}).items()}
        projects = sorted({*self._projects, *commits, *(project for project, _ in threads)})
        events: list[Incoming] = []
        refusals = []
        for project in projects:
            poller = self._pollers.setdefault(project, Poller(self._api, project))
            since = str(cursors[project]) if project in cursors else None
            numbers = {number for name, number in threads if name == project}
            try:
                found, cursors[project] = await poller.poll(since, numbers, commits.get(project, ()))
                events += found
            except ApiError as error:  # One unreachable project must not stop the others.
                refusals.append(error)
        if refusals and len(refusals) == len(projects):
            raise refusals[0]
        for refusal in refusals:
            _log.warning("%s", refusal)
        # A project that returns to the settings starts afresh, not from its old cursor.
        return Polled(events, {project: cursors[project] for project in projects if project in cursors})

    async def complete(self, event: Incoming) -> Incoming:
        return await logs.add_failure_details(self._api, event) if event.kind == "ci_failed" else event

    async def discussion(self, address: str) -> Discussion | None:
        parts, own_host = urlsplit(address), urlsplit(self.table.api_url).netloc.lower().removeprefix("api.")
        if not (found := re.fullmatch(rf"/({PROJECT})/(?:issues|pull)/([0-9]{{1,9}})(?:/\w*)?", parts.path)):
            return None
        host, project = parts.netloc.lower().removeprefix("www."), found[1]
        if host != own_host and not (host == "github.com" and project.lower() in self._projects):
            return None
        path = f"/repos/{project}/issues/{found[2]}"
        issue, comments = await self._api.get(Issue, path), await self._api.list_all(Comment, f"{path}/comments")
        return Discussion(issue.title, [(post.user.login, post.body) for post in (issue, *comments)])

    async def has_permission(self, project: str, author: str, permission: str) -> bool:
        if not author:
            return False
        try:
            granted = await self._api.get(Permission, f"/repos/{project}/collaborators/{quote(author, '')}/permission")
        except ApiError as error:
            if error.code == 404:
                return False
            raise
        # `permission` calls a maintainer a writer, and `role_name` may be an organisation's own word.
        return max(_RANKS.get(granted.permission, 0), _RANKS.get(granted.role_name, 0)) >= _RANKS[permission]

    async def send(self, notice: Notice) -> None:
        if notice.text is None:
            return
        project, number = parse_thread(notice.thread)
        path, marker = f"/repos/{project}/issues/{number}/comments", markdown.marker(notice.key)
        comments = await self._api.list_all(Comment, path, cached=False)
        posted_by = {comment.user.login.lower() for comment in comments if comment.body.startswith(marker)}
        if not (posted_by and posted_by & await self._own_logins()):
            await self._api.write(Post, "POST", path, body=self._api.redact(markdown.body(notice.key, notice.text)))

    async def publish(self, request: PullRequest) -> tuple[str, str]:
        pull = await pulls.publish(self._api, await self.app.repository(request.repo), request)
        self._api.reset_backoff()
        return pull.html_url, thread_name(request.project, pull.number)

    async def check(self) -> str:
        handle, account = self.table.handle, await self._api.find(User, "/user")
        lines = [f"posts as {account.login if account else 'an app'}, and answers to @{handle}"]
        if account and account.login.lower() != handle.lower() and await self._api.find(User, f"/users/{handle}"):
            lines.append(f"@{handle} is another account than the token's: each mention notifies its owner")
        for name in self._projects:
            project = await self._api.get(Project, f"/repos/{name}")
            writable = project.permissions.get("push", True) or not account
            limit = "archived" if project.archived else "" if writable else "cannot push or check people's permissions"
            lines.append(f"{project.full_name}: {limit or 'reachable'}")
        if not self._projects:
            raise ServiceRefused('no repository is on GitHub.\nAdd github = "owner/name" to one under [repos].')
        hook = "open" if secret(self.table.webhook_secret_env) else "closed, as no secret is set"
        return "\n".join([*lines, f"polls every {self.poll_seconds:g} s; the webhook is {hook}"])

    async def close(self) -> None:
        await self._api.aclose()

    @property
    def _projects(self) -> list[str]:
        """Read each time, as the daemon reloads its settings."""
        return sorted({repo.github.lower() for repo in self.app.settings.repos.values() if repo.github})

    async def _own_logins(self) -> set[str]:
        """Falls back on the handle, because an app's token may not read `/user`."""
        account, handle = await self._api.find(User, "/user"), self.table.handle.lower()
        return {account.login.lower()} if account else {handle, f"{handle}[bot]"}
