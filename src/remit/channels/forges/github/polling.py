"""One poll of a GitHub project."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeVar

from remit.channels.forges.client import Found, Watch, timestamp
from remit.channels.forges.github import checks
from remit.channels.forges.github.api import GitHubApi
from remit.channels.forges.github.history import HistoryCache
from remit.channels.forges.payloads import Comment, Issue, IssueEvent, Post, Review, ReviewComment
from remit.channels.forges.posts import Activity
from remit.domain.trigger import Incoming

P = TypeVar("P", bound=Post)
_Placed = tuple[Issue, Issue | Comment | Review]


@dataclass(frozen=True)
class Poll:
    api: GitHubApi
    histories: HistoryCache
    watch: Watch
    since: datetime
    _known: dict[int, Issue] = field(default_factory=dict)

    async def run(self) -> Found:
        api, root = self.api, self._root
        # Newest first: what changes between two pages is then read twice, never skipped.
        query = {"since": timestamp(self.since), "sort": "updated", "direction": "desc"}
        issues = self._changed(await api.list_all(Issue, f"{root}/issues", query={"state": "all", **query}))
        self._known.update((issue.number, issue) for issue in issues)
        posts: list[_Placed] = [(issue, issue) for issue in issues]
        comments = await api.list_all(Comment, f"{root}/issues/comments", query=query)
        on_diff = await api.list_optional(ReviewComment, f"{root}/pulls/comments", **query)
        for comment in (*self._changed(comments), *self._changed(on_diff)):
            posts.append((await self._issue(_number(comment.issue_url)), comment))

        results = [event for issue in issues for event in await self._labelled(issue)]
        followed = {thread.number for thread in self.watch.threads}
        pulls = {issue.number for issue in issues if issue.is_pull}
        for number in sorted(followed | pulls):
            issue = await self._issue(number)
            if issue.is_pull or not issue.title:
                posts += ((issue, review) for review in await self._reviews(number))
                if number in followed or self.watch.heads:
                    issue = await api.find(Issue, f"{root}/pulls/{number}") or issue
            if number in followed and issue.state == "closed":
                results.append(self._activity(issue).closed(issue.merged_by))
            results += self._activity(issue).pushed() if self.watch.heads and number in pulls else ()
        for commit in self.watch.commits:
            results += await checks.results(api, self.watch.project, commit)

        # Every post updates its issue's timestamp, and issues were read first, so nothing older was missed.
        newest = max((issue.updated_at for issue in issues if issue.updated_at), default=None)
        return Found([*await self._events(posts), *results], newest)

    @property
    def _root(self) -> str:
        return f"/repos/{self.watch.project}"

    def _activity(self, issue: Issue) -> Activity:
        return Activity(self.api.table, self.watch.project, issue)

    async def _issue(self, number: int) -> Issue:
        if number not in self._known:
            self._known[number] = await self.api.find(Issue, f"{self._root}/issues/{number}") or Issue(number=number)
        return self._known[number]

    async def _reviews(self, number: int) -> list[Review]:
        reviews = await self.api.list_optional(Review, f"{self._root}/pulls/{number}/reviews")
        return [review for review in reviews if review.submitted_at and review.submitted_at >= self.since]

    async def _labelled(self, issue: Issue) -> list[Incoming]:
        if not issue.asks_by_label(name := self.api.table.label):
            return []
        history = await self.api.list_optional(IssueEvent, f"{self._root}/issues/{issue.number}/events")
        added = [each for each in history if each.event == "labeled" and each.label.is_named(name)]
        activity = self._activity(issue)
        return [activity.labelled(last.id, last.actor) for last in added[-1:] if last.created_at >= self.since]

    async def _events(self, posts: list[_Placed]) -> list[Incoming]:
        """Returns events in the order of writing. An old post whose text did not change gives none."""
        timed = []
        for (issue, post), history in zip(posts, await self.histories.of([post for _, post in posts]), strict=True):
            at, activity = history.edited_at or history.published_at, self._activity(issue)
            if at and at >= self.since and issue.number:
                editor = history.editor or post.user
                timed.append((at, activity.edited(post, editor) if history.edited_at else activity.created(post)))
        return [event for _, event in sorted(timed, key=lambda pair: pair[0])]

    def _changed(self, newest_first: list[P]) -> list[P]:
        """Returns the posts oldest first. They are sorted by id, as timestamps have only whole seconds."""
        recent = (post for post in newest_first if (at := post.updated_at or post.created_at) and at >= self.since)
        return sorted(recent, key=lambda post: getattr(post, "id", 0))


def _number(url: str) -> int:
    last = url.rpartition("/")[2]
    return int(last) if last.isdecimal() else 0
