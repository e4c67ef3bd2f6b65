"""Gitea and Forgejo, where they differ from GitHub."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from remit.channels.channel import ApiError, BadSignature, Malformed, is_signature
from remit.channels.forges.api import Api
from remit.channels.forges.channel import ForgeChannel
from remit.channels.forges.client import RANKS, ForgeClient, Found, Watch
from remit.channels.forges.deliveries import Delivery
from remit.channels.forges.gitea import polling
from remit.channels.forges.payloads import Issue, Review, ReviewComment, User
from remit.channels.forges.posts import Thread
from remit.channels.forges.rest_client import RestClient, pull_path
from remit.channels.payload import Payload
from remit.domain.code_review import InlinePost
from remit.domain.trigger import Incoming
from remit.settings.forges import Gitea

# Any other delivery about a post lacks its id, as a review's does, or does not say what changed, as a label's does.
_WHOLE_ACTIONS = ("opened", "created", "edited", "deleted", "closed", "synchronized")


class GiteaChannel(ForgeChannel):
    source = "gitea"

    def new_client(self, table: Any) -> ForgeClient:
        return GiteaClient(table)


class _GiteaApi(Api):
    page_size = ("limit", 50)


class _LineComment(ReviewComment):
    position: int = 0
    original_position: int = 0


class GiteaClient(RestClient):
    def __init__(self, table: Gitea) -> None:
        self.api = _GiteaApi(table, f"{table.web_url}/api/v1")

    def receive(self, secret: str, headers: Mapping[str, str], body: bytes) -> list[Incoming]:
        signature = headers.get("x-gitea-signature") or headers.get("x-forgejo-signature", "")
        if not is_signature(f"sha256={signature}", secret, body):
            raise BadSignature(
                "X-Gitea-Signature is missing or wrong.\nGive Gitea's webhook and Remit the same secret."
            )
        if not (name := headers.get("x-gitea-event") or headers.get("x-forgejo-event")):
            raise Malformed("the X-Gitea-Event header is missing.")
        delivery = Delivery(self.api.table, name, body)
        if name == "status":
            return delivery.status()
        if name in ("issues", "issue_comment", "pull_request") and delivery.action in _WHOLE_ACTIONS:
            # An issue may be opened with the label already on it.
            return delivery.activity() + (delivery.changed() if (name, delivery.action) == ("issues", "opened") else [])
        return delivery.changed() if name.startswith(("issue", "pull_request", "push")) else []

    async def poll(self, watch: Watch, since: datetime) -> Found:
        return await polling.poll(self.api, watch, since)

    async def rank(self, project: str, login: str) -> int:
        try:
            return await super().rank(project, login)
        except ApiError as error:
            if error.code != 403:
                raise
        # Only an admin may ask that. Whoever may write can still see who else may be assigned.
        writers = await self.api.list_all(User, f"/repos/{project}/assignees", cached=False)
        return RANKS["write"] if login.lower() in (writer.login.lower() for writer in writers) else 0

    async def review(self, thread: Thread, id: int) -> tuple[Review, list[ReviewComment]]:
        review = await self.api.get(Review, f"{pull_path(thread)}/reviews/{id}")
        return review, await self._comments_of(thread, review)

    async def inline_comments(self, thread: Thread) -> list[ReviewComment]:
        reviews = await self.api.list_all(Review, f"{pull_path(thread)}/reviews", cached=False)
        return [comment for review in reviews for comment in await self._comments_of(thread, review)]

    async def reply(self, thread: Thread, to: InlinePost, body: str) -> None:
        """The API has no replies. A comment on the same line shows below the other."""
        comment = {"path": to.path, "old_position" if to.removed else "new_position": to.line or 1, "body": body}
        await self.api.write(Payload, "POST", f"{pull_path(thread)}/reviews", event="COMMENT", comments=[comment])

    async def pulls_from(self, project: str, branch: str) -> list[Issue]:
        """The list cannot be filtered by branch, so only the latest of the closed ones are read."""
        path = f"/repos/{project}/pulls"
        closed = (await self.api.raw(f"{path}?state=closed&sort=recentupdate&limit=50")).json()
        return [*await self.api.list_all(Issue, path, cached=False), *map(Issue.model_validate, closed)]

    async def _comments_of(self, thread: Thread, review: Review) -> list[ReviewComment]:
        comments = await self.api.list_all(_LineComment, f"{pull_path(thread)}/reviews/{review.id}/comments")
        return [
            each.model_copy(
                update={
                    "line": each.position or each.original_position,
                    "side": "RIGHT" if each.position else "LEFT",
                    "is_edited": each.is_changed_after(max(filter(None, (review.updated_at, each.created_at)))),
                }
            )
            for each in comments
        ]
