"""Polls one GitHub project for new events."""

from collections.abc import Collection, Iterable
from datetime import UTC, datetime, timedelta
from typing import TypeVar

from remit.channels.forges.github import checks
from remit.channels.forges.github.api import Api
from remit.channels.forges.github.events import ThreadPost, closing_event
from remit.channels.forges.github.history import HistoryCache
from remit.channels.forges.github.payloads import Comment, Issue, Post, Review, ReviewComment
from remit.domain.trigger import Incoming

P = TypeVar("P", bound=Post)

# GitHub's lists lag behind its writes, so each poll reads a little of the past again.
_OVERLAP = timedelta(minutes=2)


class Poller:
    def __init__(self, api: Api, project: str) -> None:
        self._api = api
        self._project = project
        self._root = f"/repos/{project}"
        self._histories = HistoryCache(api)

    async def poll(
        self, cursor: str | None, numbers: Collection[int], commits: Iterable[str]
    ) -> tuple[list[Incoming], str]:
        """Returns events and the next cursor. It moves only with activity, so a quiet project gets cheap 304s."""
        if cursor:
            since = datetime.fromisoformat(cursor)
        else:
            since = await self._api.now(f"{self._root}/issues?per_page=1") - _OVERLAP
        # Newest first: what changes between two pages is then read twice, never skipped.
        query = {"since": _timestamp(since), "sort": "updated", "direction": "desc"}
        listed = await self._api.list_all(Issue, f"{self._root}/issues", query={"state": "all", **query})
        issues = _changed_since(since, listed)
        known = {issue.number: issue for issue in issues}
        posts = [ThreadPost(self._project, issue, issue) for issue in issues]
        comments = await self._api.list_all(Comment, f"{self._root}/issues/comments", query=query)
        on_diff = await self._api.list_optional(ReviewComment, f"{self._root}/pulls/comments", **query)
        for comment in (*_changed_since(since, comments), *_changed_since(since, on_diff)):
            posts.append(ThreadPost(self._project, await self._issue(_number(comment.issue_url), known), comment))

        results = []
        for number in sorted({*numbers, *(issue.number for issue in issues if issue.is_pull)}):
            issue = await self._issue(number, known)
            if issue.is_pull or not issue.title:
                posts += await self._reviews(issue, since)
                results += await self._closing_events(number) if number in numbers else []
        for commit in commits:
            results += await checks.results(self._api, self._project, commit)

        # Every post updates its issue's timestamp, and issues were read first, so nothing older was missed.
        newest = max((issue.updated_at for issue in issues if issue.updated_at), default=since)
        return [*await self._events(posts, since), *results], _timestamp(max(since, newest - _OVERLAP))

    async def _issue(self, number: int, known: dict[int, Issue]) -> Issue:
        if number not in known:
            known[number] = await self._api.find(Issue, f"{self._root}/issues/{number}") or Issue(number=number)
        return known[number]

    async def _reviews(self, pull: Issue, since: datetime) -> list[ThreadPost]:
        reviews = await self._api.list_optional(Review, f"{self._root}/pulls/{pull.number}/reviews")
        recent = (review for review in reviews if review.submitted_at and review.submitted_at >= since)
        return [ThreadPost(self._project, pull, review) for review in recent]

    async def _closing_events(self, number: int) -> list[Incoming]:
        pull = await self._api.find(Issue, f"{self._root}/pulls/{number}")
        return [closing_event(self._project, pull, pull.merged_by)] if pull and pull.state == "closed" else []

    async def _events(self, posts: list[ThreadPost], since: datetime) -> list[Incoming]:
        """Returns events in the order of writing. An old post whose text did not change gives none."""
        handle, timed = self._api.table.handle, []
        for placed, history in zip(posts, await self._histories.of([placed.post for placed in posts]), strict=True):
            at = history.edited_at or history.published_at
            if at and at >= since and placed.issue.number:
                editor = history.editor or placed.post.user
                event = placed.edited(editor, handle) if history.edited_at else placed.created(handle)
                timed.append((at, event))
        return [event for _, event in sorted(timed, key=lambda pair: pair[0])]


def _changed_since(since: datetime, newest_first: list[P]) -> list[P]:
    """Returns the posts oldest first. They are sorted by id, as timestamps have only whole seconds."""
    recent = (post for post in newest_first if (at := post.updated_at or post.created_at) and at >= since)
    return sorted(recent, key=lambda post: getattr(post, "id", 0))


def _number(url: str) -> int:
    last = url.rpartition("/")[2]
    return int(last) if last.isdecimal() else 0


def _timestamp(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
