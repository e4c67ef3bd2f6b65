"""The calls that GitHub and Gitea share, as Gitea's API follows GitHub's."""

import re
from collections.abc import Collection
from datetime import datetime
from urllib.parse import quote

from remit.channels.forges.client import RANKS, ForgeClient
from remit.channels.forges.payloads import PROJECT, Comment, Issue, Permission, Project, User
from remit.channels.forges.posts import Thread
from remit.channels.payload import Payload
from remit.domain.notice import CommitStatus, PullRequest


class RestClient(ForgeClient):
    async def now(self, project: str) -> datetime:
        return await self.api.now(f"/repos/{project}/issues?{self.api.page_size[0]}=1")

    def thread_at(self, address: str, projects: Collection[str]) -> Thread | None:
        return thread_under(self.api.table.web_url, address)

    async def account(self) -> User | None:
        return await self.api.find(User, "/user")

    async def project(self, name: str) -> Project:
        return await self.api.get(Project, f"/repos/{name}")

    async def rank(self, project: str, login: str) -> int:
        granted = await self.api.get(Permission, f"/repos/{project}/collaborators/{quote(login, '')}/permission")
        # `permission` calls a maintainer a writer, and `role_name` may be an organisation's own word.
        return max(RANKS.get(granted.permission, 0), RANKS.get(granted.role_name, 0))

    async def issue(self, thread: Thread) -> Issue:
        issue = await self.api.get(Issue, issue_path(thread))
        return await self.api.get(Issue, pull_path(thread)) if issue.is_pull else issue

    async def comments(self, thread: Thread) -> list[Comment]:
        return await self.api.list_all(Comment, f"{issue_path(thread)}/comments", cached=False)

    async def post(self, thread: Thread, body: str) -> None:
        await self.api.write(Payload, "POST", f"{issue_path(thread)}/comments", body=body)

    async def edit(self, thread: Thread, comment: int, body: str) -> None:
        await self.api.write(Payload, "PATCH", f"/repos/{thread.project}/issues/comments/{comment}", body=body)

    async def react(self, thread: Thread, post: str) -> None:
        """A review takes no reaction, so its pull request gets it."""
        kind, _, id = post.partition("/")
        path = f"/repos/{thread.project}/issues/comments/{id}" if kind == "comment" else issue_path(thread)
        await self.api.write(Payload, "POST", f"{path}/reactions", content="eyes")

    async def open_pull(self, request: PullRequest, title: str, body: str) -> Issue:
        fields = {"title": title, "body": body, "head": request.branch, "base": request.target}
        return await self.api.write(Issue, "POST", f"/repos/{request.project}/pulls", **fields)

    async def describe_pull(self, thread: Thread, body: str) -> None:
        await self.api.write(Payload, "PATCH", pull_path(thread), body=body)

    async def set_status(self, project: str, status: CommitStatus) -> None:
        fields = {"state": "success" if status.ok else "failure", "context": status.name, "description": status.words}
        fields |= {"target_url": status.url} if status.url else {}
        await self.api.write(Payload, "POST", f"/repos/{project}/statuses/{status.commit}", **fields)


def issue_path(thread: Thread) -> str:
    return f"/repos/{thread.project}/issues/{thread.number}"


def pull_path(thread: Thread) -> str:
    return f"/repos/{thread.project}/pulls/{thread.number}"


def thread_under(web_url: str, address: str) -> Thread | None:
    site = re.escape(web_url.partition("://")[2])
    pattern = rf"https?://(?:www\.)?{site}/({PROJECT})/(?:issues|pulls?)/([0-9]{{1,9}})(?:/\w*)?(?:[?#].*)?"
    found = re.fullmatch(pattern, address, re.IGNORECASE)
    return Thread(found[1], int(found[2])) if found else None
