"""GitHub, as Remit uses a service."""

import logging
from collections.abc import Mapping
from urllib.parse import quote

from pydantic import JsonValue

from remit.app import App
from remit.channels.channel import Channel, Followed, HookClosed, Polled, Received, ServiceRefused, secret
from remit.channels.forges.github import logs, pulls, webhook, writing
from remit.channels.forges.github.api import Api, Refused
from remit.channels.forges.github.conversation import parts_of, thread_of
from remit.channels.forges.github.polling import Poller
from remit.channels.forges.github.shapes import Comment, Permission, Post, Project, User
from remit.domain.notice import Notice, PullRequest
from remit.domain.trigger import Incoming
from remit.settings.github import GitHub

_log = logging.getLogger(__name__)

_POLL_SECONDS, _CATCH_UP_SECONDS = 30, 600
_RANKS = {"read": 1, "triage": 2, "write": 3, "maintain": 4, "admin": 5}


class GitHubChannel(Channel):
    source = "github"

    def __init__(self, app: App, table: GitHub) -> None:
        super().__init__(app)
        self._table = table
        self._api = Api(table)
        self._pollers: dict[str, Poller] = {}
        hooked = secret(table.webhook_secret_env)
        self.poll_seconds = table.poll_seconds or (_CATCH_UP_SECONDS if hooked else _POLL_SECONDS)

    def receive(self, headers: Mapping[str, str], body: bytes) -> Received:
        if not (key := secret(self._table.webhook_secret_env)):
            raise HookClosed("GitHub's webhook is closed.\nSet `github.webhook_secret_env`, and the variable it names.")
        webhook.verify(key, headers, body)
        return Received(webhook.read(headers, body, self._table.handle))

    async def poll(self, cursor: JsonValue, followed: Followed) -> Polled:
        cursors = dict(cursor) if isinstance(cursor, dict) else {}
        threads = [parts_of(thread) for thread in followed.threads]
        commits = {project.lower(): ids for project, ids in (followed.commits or {}).items()}
        projects = sorted({*self._projects, *commits, *(project for project, _ in threads)})
        events: list[Incoming] = []
        refusals = []
        for project in projects:
            poller = self._pollers.setdefault(project, Poller(self._api, project))
            since = str(cursors[project]) if project in cursors else None
            numbers = {number for its, number in threads if its == project}
            try:
                found, cursors[project] = await poller.poll(since, numbers, commits.get(project, ()))
                events += found
            except Refused as refused:  # One project that is out of reach must not silence the others.
                refusals.append(refused)
        if refusals and len(refusals) == len(projects):
            raise refusals[0]
        for refusal in refusals:
            _log.warning("%s", refusal)
        # A project that comes back to the settings starts afresh, and not from where it left.
        return Polled(events, {project: cursors[project] for project in projects if project in cursors})

    async def complete(self, event: Incoming) -> Incoming:
        return await logs.explained(self._api, event) if event.kind == "ci_failed" else event

    async def has_permission(self, project: str, author: str, permission: str) -> bool:
        if not author:
            return False
        try:
            held = await self._api.get(Permission, f"/repos/{project}/collaborators/{quote(author, '')}/permission")
        except Refused as refused:
            if refused.status == 404:
                return False
            raise
        # `permission` calls a maintainer a writer, and `role_name` may be an organisation's own word.
        return max(_RANKS.get(held.permission, 0), _RANKS.get(held.role_name, 0)) >= _RANKS[permission]

    async def send(self, notice: Notice) -> None:
        if notice.text is None:
            return
        project, number = parts_of(notice.thread)
        path, marker = f"/repos/{project}/issues/{number}/comments", writing.marker(notice.key)
        comments = await self._api.afresh(Comment, path)
        marked = {it.user.login.lower() for it in comments if it.body.startswith(marker)}
        if not (marked and marked & await self._own_logins()):
            await self._api.write(Post, "POST", path, body=self._api.scrubbed(writing.body(notice.key, notice.text)))

    async def publish(self, request: PullRequest) -> tuple[str, str]:
        """Push the commit, and show it in the branch's one pull request. Returns its URL and its thread."""
        pull = await pulls.publish(self._api, await self.app.repository(request.repo), request)
        self._api.forget_absences()
        return pull.html_url, thread_of(request.project, pull.number)

    async def examine(self) -> str:
        handle, account = self._table.handle, await self._api.find(User, "/user")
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
        hook = "open" if secret(self._table.webhook_secret_env) else "closed, as no secret is set"
        return "\n".join([*lines, f"polls every {self.poll_seconds:g} s; the webhook is {hook}"])

    async def close(self) -> None:
        await self._api.close()

    @property
    def _projects(self) -> list[str]:
        """Read each time, as the daemon reloads its settings."""
        return sorted({repo.github.lower() for repo in self.app.settings.repos.values() if repo.github})

    async def _own_logins(self) -> set[str]:
        """An app's token may not ask who it is."""
        account, handle = await self._api.find(User, "/user"), self._table.handle.lower()
        return {account.login.lower()} if account else {handle, f"{handle}[bot]"}
