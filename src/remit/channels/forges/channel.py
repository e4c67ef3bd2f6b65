"""A forge as a channel. All that does not depend on which forge it is, is here or beside this file."""

import logging
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from pydantic import JsonValue

from remit.app import App
from remit.channels.channel import ApiError, Channel, Discussion, Followed, HookClosed, Polled, Received, secret
from remit.channels.forges import markdown, pulls, requests
from remit.channels.forges.api import if_available
from remit.channels.forges.checking import check_pull_request
from remit.channels.forges.client import OVERLAP, RANKS, ForgeClient, Watch, timestamp
from remit.channels.forges.payloads import Comment
from remit.channels.forges.posts import Thread, is_remit
from remit.domain.errors import ServiceRefused
from remit.domain.notice import CommitStatus, Notice, PullCheck, PullRequest, Text
from remit.domain.trigger import Incoming
from remit.settings.forges import ForgeTable
from remit.settings.intake import Rule

_log = logging.getLogger(__name__)

_POLL_SECONDS, _CATCH_UP_SECONDS = 30, 600


class ForgeChannel(Channel):
    """A subclass gives its `source` and its client."""

    table: ForgeTable
    can_edit = True

    def __init__(self, app: App, table: ForgeTable) -> None:
        super().__init__(app, table)
        self._client = self.new_client(table)
        has_webhook = secret(table.webhook_secret_env)
        self.poll_seconds = table.poll_seconds or (_CATCH_UP_SECONDS if has_webhook else _POLL_SECONDS)

    def new_client(self, table: Any) -> ForgeClient:
        raise NotImplementedError

    @classmethod
    def covers(cls, app: App, rule: Rule, project: str) -> bool:
        return project.casefold() == (getattr(app.settings.repos[rule.repo], cls.source) or "").casefold()

    @classmethod
    def lists(cls, rule: Rule, author: str) -> bool:
        return author.lower() in map(str.lower, rule.requesters)

    def receive(self, headers: Mapping[str, str], body: bytes) -> Received:
        if not (key := secret(self.table.webhook_secret_env)):
            raise HookClosed(
                f"{self.table.title}'s webhook is closed.\n"
                f"Set `{self.source}.webhook_secret_env`, and the variable it names."
            )
        events = self._client.receive(key, headers, body)
        return Received([event for event in events if event.kind != "pushed" or self._checks_pulls(event.project)])

    async def poll(self, cursor: JsonValue, followed: Followed) -> Polled:
        cursors = dict(cursor) if isinstance(cursor, dict) else {}
        threads = [Thread.parse(thread) for thread in followed.threads]
        commits = {project.lower(): ids for project, ids in (followed.commits or {}).items()}
        projects = sorted({*self._projects, *commits, *(thread.project for thread in threads)})
        events: list[Incoming] = []
        refusals, is_unfinished = [], False
        for project in projects:
            own = {thread for thread in threads if thread.project == project}
            watch = Watch(project, own, commits.get(project, ()), heads=self._checks_pulls(project))
            try:
                known = cursors.get(project)
                since = datetime.fromisoformat(str(known)) if known else await self._client.now(project) - OVERLAP
                found = await self._client.poll(watch, since)
            except ApiError as error:  # One unreachable project must not stop the others.
                refusals.append(error)
                continue
            events += found.events
            is_unfinished |= found.is_unfinished
            # It moves only with activity, so a quiet project is asked the same question, and gets cheap 304s.
            cursors[project] = timestamp(max(since, (found.newest or since) - OVERLAP))
        if refusals and len(refusals) == len(projects):
            raise refusals[0]
        for refusal in refusals:
            _log.warning("%s", refusal)
        # A project that returns to the settings starts afresh, not from its old cursor.
        kept = {project: cursors[project] for project in projects if project in cursors}
        return Polled(events, kept, is_unfinished=is_unfinished)

    async def complete(self, event: Incoming) -> Incoming:
        client = self._client
        if event.kind == "ci_failed":
            return await client.explain_failure(event)
        if event.kind == "conflicted":
            return await requests.with_branches(client, event)
        if event.kind == "message":
            event = await requests.with_review(client, event)
        if event.kind in ("message", "labelled") and (event.is_review or (event.addressed and not event.from_bot)):
            event = await requests.with_branches(client, await requests.with_thread(client, event))
        return event

    async def discussion(self, address: str) -> Discussion | None:
        if not (thread := self._client.thread_at(address, self._projects)):
            return None
        issue, comments = await self._client.issue(thread), await self._client.comments(thread)
        return Discussion(issue.title, [(post.user.login, post.body) for post in (issue, *comments)])

    async def has_permission(self, project: str, author: str, permission: str) -> bool:
        try:
            return bool(author) and await self._client.rank(project, author) >= RANKS[permission]
        except ApiError as error:
            if error.code == 404:
                return False
            raise

    async def send(self, notice: Notice) -> None:
        client, thread = self._client, Thread.parse(notice.thread)
        if notice.reacts_to:
            with if_available():
                await client.react(thread, notice.reacts_to)
        if notice.status:
            await self._set_status(thread.project, notice.status)
        if notice.text and notice.inline:
            with if_available():  # The comment may have been deleted.
                if not await self._own_post(notice.key, await client.inline_comments(thread)):
                    await client.reply(thread, notice.inline, self._body(notice.key, notice.text))
        elif notice.text:
            key = notice.edits or notice.key
            await self._post_or_edit(thread, key, self._body(key, notice.text), may_edit=bool(notice.edits))

    async def publish(self, request: PullRequest) -> tuple[str, str]:
        pull = await pulls.publish(self.app, self._client, request)
        if request.status:
            await self._set_status(request.project, request.status)
        return pull.html_url, str(Thread.of(request.project, pull))

    async def check_pull(self, request: PullCheck) -> None:
        thread = Thread.parse(request.thread)
        if result := await check_pull_request(self.app, request, self._client.pull_ref(thread)):
            summary, status = result
            key = f"check:{thread}"
            await self._post_or_edit(thread, key, f"{markdown.marker(key)}\n\n{summary}", may_edit=True)
            await self._set_status(thread.project, status)

    async def check(self) -> str:
        account = await self._client.account()
        lines = [f"posts as {account.login if account else 'an app'}, and answers to @{self.table.handle}"]
        lines += await self._client.warnings()
        for name in self._projects:
            project = await self._client.project(name)
            writable = project.permissions.get("push", True) or not account
            limit = "archived" if project.archived else "" if writable else "cannot push or check people's permissions"
            lines.append(f"{project.full_name}: {limit or 'reachable'}")
        if not self._projects:
            raise ServiceRefused(
                f'no repository is on {self.table.title}.\nAdd {self.source} = "owner/name" to one under [repos].'
            )
        hook = "open" if secret(self.table.webhook_secret_env) else "closed, as no secret is set"
        return "\n".join([*lines, f"polls every {self.poll_seconds:g} s; the webhook is {hook}"])

    async def close(self) -> None:
        await self._client.api.aclose()

    @property
    def _projects(self) -> list[str]:
        """Read each time, as the daemon reloads its settings."""
        names = (getattr(repo, self.source) for repo in self.app.settings.repos.values())
        return sorted({name.lower() for name in names if name})

    def _checks_pulls(self, project: str) -> bool:
        rules = (rule for rule in self.app.settings.rules if rule.source == self.source)
        return any(rule.check_pull_requests and self.covers(self.app, rule, project) for rule in rules)

    def _body(self, key: str, text: Text) -> str:
        return self._client.api.redact(markdown.body(key, text))

    async def _post_or_edit(self, thread: Thread, key: str, body: str, *, may_edit: bool) -> None:
        client = self._client
        earlier = await self._own_post(key, await client.comments(thread))
        body = client.api.redact(body)
        if not earlier:
            await client.post(thread, body)
        elif may_edit and earlier.body != body:
            await client.edit(thread, earlier.id, body)

    async def _own_post(self, key: str, posts: Sequence[Comment]) -> Comment | None:
        """Anyone can copy a marker, so it counts only in a post by the token's account, or by the app."""
        marked = [post for post in posts if post.body.startswith(markdown.marker(key))]
        if marked and (account := await self._client.account()):
            return next((post for post in marked if post.user.login.lower() == account.login.lower()), None)
        return next((post for post in marked if is_remit(self.table, post.user.login)), None)

    async def _set_status(self, project: str, status: CommitStatus) -> None:
        try:
            await self._client.set_status(project, status)
        except ApiError as error:  # A token that may not set statuses can still do all the rest.
            _log.warning("%s", error)
