"""GitHub."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any

from remit.channels.channel import BadSignature, Malformed, is_signature
from remit.channels.forges.channel import ForgeChannel
from remit.channels.forges.client import ForgeClient, Found, Watch
from remit.channels.forges.deliveries import ACTIVITY, Delivery
from remit.channels.forges.github import checks, logs
from remit.channels.forges.github.api import GitHubApi
from remit.channels.forges.github.history import HistoryCache
from remit.channels.forges.github.polling import Poll
from remit.channels.forges.payloads import Issue, Review, ReviewComment, User
from remit.channels.forges.posts import Thread
from remit.channels.forges.rest_client import RestClient, pull_path, thread_under
from remit.channels.payload import Payload
from remit.domain.code_review import InlinePost
from remit.domain.notice import CommitStatus
from remit.domain.trigger import Incoming
from remit.settings.forges import GitHub


class GitHubChannel(ForgeChannel):
    source = "github"

    def new_client(self, table: Any) -> ForgeClient:
        return GitHubClient(table)


class GitHubClient(RestClient):
    api: GitHubApi

    def __init__(self, table: GitHub) -> None:
        self.api = GitHubApi(table)
        self._histories: dict[str, HistoryCache] = defaultdict(lambda: HistoryCache(self.api))

    def receive(self, secret: str, headers: Mapping[str, str], body: bytes) -> list[Incoming]:
        if not is_signature(headers.get("x-hub-signature-256", ""), secret, body):
            raise BadSignature(
                "X-Hub-Signature-256 is missing or wrong.\nGive GitHub's webhook and Remit the same secret."
            )
        if not (name := headers.get("x-github-event")):
            raise Malformed("the X-GitHub-Event header is missing.")
        delivery = Delivery(self.api.table, name, body)
        if name in ACTIVITY:
            return delivery.activity()
        return delivery.changed() if name == "push" else checks.delivered(delivery)

    async def poll(self, watch: Watch, since: datetime) -> Found:
        return await Poll(self.api, self._histories[watch.project], watch, since).run()

    def thread_at(self, address: str, projects: Collection[str]) -> Thread | None:
        # `api_url` may be a proxy for github.com.
        public = thread_under("https://github.com", address)
        return super().thread_at(address, projects) or (
            public if public and public.project.lower() in projects else None
        )

    async def review(self, thread: Thread, id: int) -> tuple[Review, list[ReviewComment]]:
        review = await self.api.get(Review, f"{pull_path(thread)}/reviews/{id}")
        # The review's own list of comments has no line numbers.
        comments = [each for each in await self.inline_comments(thread) if each.pull_request_review_id == id]
        histories = await HistoryCache(self.api).of([review, *comments])
        edited = [bool(history.edited_at and history.editor) for history in histories]
        marked = [
            comment.model_copy(update={"is_edited": is_edited})
            for comment, is_edited in zip(comments, edited[1:], strict=True)
        ]
        return review.model_copy(update={"body": ""}) if edited[0] else review, marked

    async def inline_comments(self, thread: Thread) -> list[ReviewComment]:
        return await self.api.list_all(ReviewComment, f"{pull_path(thread)}/comments", cached=False)

    async def reply(self, thread: Thread, to: InlinePost, body: str) -> None:
        await self.api.write(Payload, "POST", f"{pull_path(thread)}/comments/{to.id}/replies", body=body)

    async def pulls_from(self, project: str, branch: str) -> list[Issue]:
        # Without the owner, GitHub ignores the filter.
        query = {"head": f"{project.partition('/')[0]}:{branch}", "state": "all"}
        return await self.api.list_all(Issue, f"/repos/{project}/pulls", query=query, cached=False)

    async def set_status(self, project: str, status: CommitStatus) -> None:
        self.api.reset_backoff()  # The commit is on GitHub now, so its checks can be read.
        await super().set_status(project, status)

    async def explain_failure(self, event: Incoming) -> Incoming:
        return await logs.add_failure_details(self.api, event)

    async def warnings(self) -> list[str]:
        handle, account = self.api.table.handle, await self.account()
        if account and account.login.lower() != handle.lower() and await self.api.find(User, f"/users/{handle}"):
            return [f"@{handle} is another account than the token's: each mention notifies its owner"]
        return []
