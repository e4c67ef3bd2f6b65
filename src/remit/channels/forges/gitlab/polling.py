"""One poll of a GitLab project."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import groupby
from urllib.parse import quote

from remit.channels.forges.api import Api
from remit.channels.forges.client import Found, Watch, timestamp
from remit.channels.forges.gitlab.payloads import Discussion, Issue, LabelEvent, Status
from remit.channels.forges.payloads import Comment, Review, ReviewComment
from remit.channels.forges.posts import Activity, Thread, ci_event, is_remit
from remit.domain.notice import OWN_STATUSES
from remit.domain.trigger import Incoming

# The API has no reviews. Submitting one publishes its notes at once, so notes this close together are one review.
_REVIEW_GAP = timedelta(seconds=2)


def project_path(project: str) -> str:
    return f"/projects/{quote(project, '')}"


def thread_path(thread: Thread) -> str:
    return f"{project_path(thread.project)}/{'merge_requests' if thread.sign == '!' else 'issues'}/{thread.number}"


def note_groups(discussions: Sequence[Discussion]) -> list[list[ReviewComment]]:
    """Groups the notes that one person published together."""
    notes = (note for discussion in discussions for note in discussion.comments)
    found: list[list[ReviewComment]] = []
    for _, own in groupby(sorted(notes, key=lambda note: (note.user.login, note.id)), lambda note: note.user.login):
        last: datetime | None = None
        for note in own:
            if not (last and note.created_at and note.created_at - last <= _REVIEW_GAP):
                found.append([])
            found[-1].append(note)
            last = note.created_at
    return sorted(found, key=lambda group: group[0].id)


def as_review(group: Sequence[ReviewComment]) -> Review:
    """The notes that are on no line are its summary."""
    body = "\n\n".join(note.body for note in group if not (note.path or note.is_edited))
    return Review(id=group[0].id, user=group[0].user, body=body)


async def poll(api: Api, watch: Watch, since: datetime) -> Found:
    root, query = project_path(watch.project), {"updated_after": timestamp(since), "order_by": "updated_at"}
    now = await api.now(root)
    listed = await api.list_all(Issue, f"{root}/merge_requests", query=query)
    listed += await api.list_optional(Issue, f"{root}/issues", **query)  # A project may have them turned off.
    changed = {Thread.of(watch.project, issue.as_shared): issue for issue in listed}
    events: list[Incoming] = []
    is_unfinished = False
    for thread in sorted({*changed, *watch.threads}):
        # A followed one is read even if it is not listed: GitLab updates its time only once a minute.
        if not (issue := changed.get(thread) or await api.find(Issue, thread_path(thread))):
            continue
        activity = Activity(api.table, watch.project, issue.as_shared)
        discussions = await api.list_optional(Discussion, f"{thread_path(thread)}/discussions")
        events += _description(activity, discussions, since)
        for group in note_groups(discussions):
            last = group[-1].created_at or now
            if thread.sign == "!" and now - last <= _REVIEW_GAP and not is_remit(api.table, group[0].user.login):
                is_unfinished = True
            else:
                events += _notes(activity, group, since)
        events += await _labelled(api, activity, since)
        events += activity.pushed() if watch.heads and thread in changed else ()
        if thread in watch.threads and activity.issue.state == "closed":
            events.append(activity.closed(activity.issue.merged_by))
    for commit in watch.commits:
        events += await _results(api, watch.project, commit)
    return Found(events, max((issue.updated_at for issue in listed if issue.updated_at), default=None), is_unfinished)


def _description(activity: Activity, discussions: Sequence[Discussion], since: datetime) -> Iterator[Incoming]:
    issue, notes = activity.issue, (note for discussion in discussions for note in discussion.notes)
    edits = [note for note in notes if note.system and note.body.startswith("changed the description")]
    if edits and edits[-1].created_at >= since:
        yield activity.edited(issue, edits[-1].author.as_shared)
    elif issue.created_at and issue.created_at >= since:
        yield activity.created(issue)


def _notes(activity: Activity, group: Sequence[ReviewComment], since: datetime) -> Iterator[Incoming]:
    if any(note.path for note in group):
        if (group[-1].created_at or since) >= since:
            yield activity.created(as_review(group))
        return
    for note in group:
        comment = Comment(
            id=note.id, user=note.user, body=note.body, html_url=f"{activity.issue.html_url}#note_{note.id}"
        )
        if note.is_edited and (note.updated_at or since) >= since:
            yield activity.edited(comment, note.user)
        elif (note.created_at or since) >= since:
            yield activity.created(comment)


async def _labelled(api: Api, activity: Activity, since: datetime) -> list[Incoming]:
    if not activity.issue.asks_by_label(name := api.table.label):
        return []
    history = await api.list_optional(LabelEvent, f"{thread_path(activity.thread)}/resource_label_events")
    added = [each for each in history if each.action == "add" and each.label.is_named(name)]
    return [activity.labelled(each.id, each.user.as_shared) for each in added[-1:] if each.created_at >= since]


async def _results(api: Api, project: str, commit: str) -> list[Incoming]:
    statuses = await api.list_optional(Status, f"{project_path(project)}/repository/commits/{commit}/statuses")
    return [
        ci_event(api.table, project, commit, f"status/{job.id}", job.status, job.name, job.description, job.target_url)
        for job in statuses
        if job.status in ("failed", "success") and not job.allow_failure and job.name not in OWN_STATUSES
    ]
