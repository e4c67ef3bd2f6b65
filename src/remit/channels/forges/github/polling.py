"""Asking one project what has happened."""

from collections.abc import Collection, Iterable
from datetime import UTC, datetime, timedelta
from typing import TypeVar

from remit.channels.forges.github import checks
from remit.channels.forges.github.api import Api
from remit.channels.forges.github.conversation import Words, ending
from remit.channels.forges.github.history import Histories
from remit.channels.forges.github.shapes import Comment, Issue, Post, Review, ReviewComment
from remit.domain.trigger import Incoming

P = TypeVar("P", bound=Post)

# GitHub's lists lag behind its writes, so each poll reads a little of the past again.
_OVERLAP = timedelta(minutes=2)


class Poller:
    def __init__(self, api: Api, project: str) -> None:
        self._api = api
        self._project = project
        self._root = f"/repos/{project}"
        self._histories = Histories(api)

    async def poll(
        self, cursor: str | None, numbers: Collection[int], commits: Iterable[str]
    ) -> tuple[list[Incoming], str]:
        """The cursor moves only with the project's activity, so a quiet project's requests repeat and cost nothing."""
        since = datetime.fromisoformat(cursor) if cursor else await self._start()
        # Newest first: what changes between two pages is then read twice, never skipped.
        query = {"since": _stamp(since), "sort": "updated", "direction": "desc"}
        issues = _after(since, await self._api.every(Issue, f"{self._root}/issues", state="all", **query))
        known = {issue.number: issue for issue in issues}
        posts = [Words(self._project, issue, issue) for issue in issues]
        comments = _after(since, await self._api.every(Comment, f"{self._root}/issues/comments", **query))
        remarks = _after(since, await self._api.any_of(ReviewComment, f"{self._root}/pulls/comments", **query))
        posts += [Words(self._project, await self._issue(_number(it.issue_url), known), it) for it in comments]
        posts += [Words(self._project, await self._issue(_number(it.pull_request_url), known), it) for it in remarks]

        facts = []
        for number in sorted({*numbers, *(issue.number for issue in issues if issue.is_pull)}):
            issue = await self._issue(number, known)
            if issue.is_pull or not issue.title:
                posts += await self._reviews(issue, since)
                facts += await self._ending(number) if number in numbers else []
        for commit in commits:
            facts += await checks.results(self._api, self._project, commit)

        # Every post moves its issue's stamp, and the issues were read first: nothing older than this is unseen.
        newest = max((issue.updated_at for issue in issues if issue.updated_at), default=since)
        return [*await self._events(posts, since), *facts], _stamp(max(since, newest - _OVERLAP))

    async def _start(self) -> datetime:
        return await self._api.now(f"{self._root}/issues?per_page=1") - _OVERLAP

    async def _issue(self, number: int, known: dict[int, Issue]) -> Issue:
        if number not in known:
            known[number] = await self._api.find(Issue, f"{self._root}/issues/{number}") or Issue(number=number)
        return known[number]

    async def _reviews(self, pull: Issue, since: datetime) -> list[Words]:
        reviews = await self._api.any_of(Review, f"{self._root}/pulls/{pull.number}/reviews")
        return [Words(self._project, pull, it) for it in reviews if it.submitted_at and it.submitted_at >= since]

    async def _ending(self, number: int) -> list[Incoming]:
        pull = await self._api.find(Issue, f"{self._root}/pulls/{number}")
        return [ending(self._project, pull, pull.merged_by)] if pull and pull.state == "closed" else []

    async def _events(self, posts: list[Words], since: datetime) -> list[Incoming]:
        """In the order in which they were written. An old post that was merely touched gives none."""
        handle, timed = self._api.table.handle, []
        for words, history in zip(posts, await self._histories.of([it.post for it in posts]), strict=True):
            at = history.edited_at or history.published_at
            if at and at >= since and words.issue.number:
                editor = history.editor or words.post.user
                event = words.edited(editor, handle) if history.edited_at else words.said(handle)
                timed.append((at, event))
        return [event for _, event in sorted(timed, key=lambda it: it[0])]


def _after(since: datetime, newest_first: list[P]) -> list[P]:
    """Oldest first, also within one second."""
    recent = (it for it in newest_first if (at := it.updated_at or it.created_at) and at >= since)
    return sorted(recent, key=lambda it: getattr(it, "id", 0))


def _number(url: str) -> int:
    last = url.rpartition("/")[2]
    return int(last) if last.isdecimal() else 0


def _stamp(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
