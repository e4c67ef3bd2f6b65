"""One poll of a Gitea project."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from pydantic import Field

from remit.channels.forges.api import Api
from remit.channels.forges.client import Found, Watch, timestamp
from remit.channels.forges.deliveries import status_events
from remit.channels.forges.payloads import Comment, Issue, Label, Review, Status
from remit.channels.forges.posts import Activity
from remit.domain.trigger import Incoming


class _Entry(Comment):
    """Of an issue's timeline."""

    type: str
    label: Label = Field(default_factory=Label)
    review_id: int = 0


async def poll(api: Api, watch: Watch, since: datetime) -> Found:
    root, recent = f"/repos/{watch.project}", {"since": timestamp(since)}
    issues = await api.list_all(Issue, f"{root}/issues", query={"state": "all", **recent})
    changed, followed = {issue.number: issue for issue in issues}, {thread.number for thread in watch.threads}
    events: list[Incoming] = []
    for number in sorted({*changed, *followed}):
        # A followed one is read even if it is not listed: a comment on a line does not change its pull request.
        issue = changed.get(number) or await api.find(Issue, f"{root}/issues/{number}")
        if issue is None:
            continue
        issue = await api.get(Issue, f"{root}/pulls/{number}") if issue.is_pull else issue
        activity = Activity(api.table, watch.project, issue)
        timeline = await api.list_optional(_Entry, f"{root}/issues/{number}/timeline", **recent)
        events += _posts(activity, timeline, since)
        if issue.is_pull:
            reviews = await api.list_optional(Review, f"{root}/pulls/{number}/reviews")
            events += _reviews(activity, reviews, timeline)
            events += activity.pushed() if watch.heads and number in changed else ()
        if number in followed and issue.state == "closed":
            events.append(activity.closed(issue.merged_by))
    for commit in watch.commits:
        statuses = await api.list_optional(Status, f"{root}/commits/{commit}/status", "statuses")
        events += status_events(api.table, watch.project, commit, statuses)
    return Found(events, max((issue.updated_at for issue in issues if issue.updated_at), default=None))


def _posts(activity: Activity, timeline: Sequence[_Entry], since: datetime) -> Iterator[Incoming]:
    issue, name = activity.issue, activity.table.label
    if issue.created_at and issue.created_at >= since:
        # The API does not say whether a description was edited. A change that the timeline lacks must be that.
        last = max(filter(None, (issue.created_at, *(entry.updated_at for entry in timeline))))
        yield activity.edited(issue, issue.user) if issue.is_changed_after(last) else activity.created(issue)
    for entry in timeline:
        if entry.type == "comment":
            is_edited = entry.updated_at != entry.created_at
            yield activity.edited(entry, entry.user) if is_edited else activity.created(entry)
    # The body of a label's entry is "1" where it was added.
    added = [entry for entry in timeline if entry.type == "label" and entry.body and entry.label.is_named(name)]
    if added and issue.asks_by_label(name):
        yield activity.labelled(added[-1].id, added[-1].user)


def _reviews(activity: Activity, reviews: Sequence[Review], timeline: Sequence[_Entry]) -> Iterator[Incoming]:
    """A review's words are kept twice, and an edit changes only those in the timeline. These are as submitted."""
    submitted = {entry.review_id for entry in timeline if entry.type == "review"}
    return (activity.created(review) for review in reviews if review.id in submitted)
