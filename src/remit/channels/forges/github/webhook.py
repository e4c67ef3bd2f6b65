"""Turns a webhook request into events."""

import hashlib
from collections.abc import Mapping
from typing import TypeVar
from urllib.parse import unquote_to_bytes

from pydantic import Field, TypeAdapter, ValidationError

from remit.channels.channel import Malformed
from remit.channels.forges.github import checks
from remit.channels.forges.github.events import ThreadPost, closing_event, thread_name
from remit.channels.forges.github.payloads import (
    CheckRun,
    CheckSuite,
    Comment,
    Issue,
    Project,
    Review,
    ReviewComment,
    Sha,
    Status,
    User,
    WorkflowRun,
)
from remit.channels.payload import Payload, first_problem
from remit.domain.trigger import Incoming

P = TypeVar("P", bound=Payload)


class _Delivery(Payload):
    action: str = ""
    repository: Project | None = None
    sender: User = Field(default_factory=User)


class _Activity(Payload):
    issue: Issue | None = None
    pull_request: Issue | None = None
    changes: dict[str, object] | None = None


class _CommitStatus(Status):
    sha: Sha


_ACTIVITY = ("issues", "issue_comment", "pull_request", "pull_request_review", "pull_request_review_comment")
_JSON = TypeAdapter(dict[str, object])
_CI = ("check_run", "check_suite", "workflow_run", "status")


def read(headers: Mapping[str, str], body: bytes, handle: str) -> list[Incoming]:
    if not (name := headers.get("x-github-event")):
        raise Malformed("the X-GitHub-Event header is missing.")
    if body.startswith(b"payload="):
        body = unquote_to_bytes(body.removeprefix(b"payload=").partition(b"&")[0].replace(b"+", b" "))
    delivery = _parse(_Delivery, body)
    if name not in (*_ACTIVITY, *_CI):  # A ping, or an event that Remit has no use for.
        return []
    if not delivery.repository:
        raise Malformed(f"the {name} event names no repository.")
    project = delivery.repository.full_name.lower()
    event = _ci_event(name, project, body) if name in _CI else _activity_event(name, project, delivery, body, handle)
    return [event] if event else []


def _activity_event(name: str, project: str, delivery: _Delivery, body: bytes, handle: str) -> Incoming:
    activity = _parse(_Activity, body)
    if not (issue := activity.pull_request or activity.issue):
        raise Malformed(f"the {name} event holds no issue or pull request.")
    post = ThreadPost(project, issue, _post(name, body) or issue)
    match delivery.action:
        case "opened" | "created" | "submitted":
            return post.created(handle)
        case "edited" if activity.changes is None or "body" in activity.changes:
            return post.edited(delivery.sender, handle)
        case "deleted":
            return post.deleted(delivery.sender, handle)
        case "closed" if name == "pull_request":
            return closing_event(project, issue, delivery.sender)
    thread = thread_name(project, issue.number)
    return Incoming(
        source="github",
        key=f"{thread}/other/{hashlib.sha256(body).hexdigest()[:16]}",
        kind="other",
        thread=thread,
        project=project,
        author=delivery.sender.login,
        title=issue.title,
        text=f"{name}: {delivery.action}",
        url=issue.html_url,
    )


def _post(name: str, body: bytes) -> Comment | ReviewComment | Review | None:
    match name:
        case "issue_comment":
            return _parse(Comment, body, "comment")
        case "pull_request_review_comment":
            return _parse(ReviewComment, body, "comment")
        case "pull_request_review":
            return _parse(Review, body, "review")
    return None


def _ci_event(name: str, project: str, body: bytes) -> Incoming | None:
    """Returns None while the check is still running."""
    if name == "status":
        status = _parse(_CommitStatus, body)
        return checks.status_event(project, status.sha, status) if status.state != "pending" else None
    if name == "check_run":
        check = _parse(CheckRun, body, name)
        return checks.check_run_event(project, check) if check.conclusion else None
    if name == "check_suite":
        suite = _parse(CheckSuite, body, name)
        return checks.check_suite_event(project, suite) if suite.conclusion else None
    run = _parse(WorkflowRun, body, name)
    return checks.workflow_run_event(project, run) if run.conclusion else None


def _parse(model: type[P], body: bytes, field: str = "") -> P:
    """Reads the whole body as `model`, or one field of it."""
    try:
        return model.model_validate(_JSON.validate_json(body).get(field)) if field else model.model_validate_json(body)
    except ValidationError as error:
        raise Malformed(f"this is not a GitHub event ({first_problem(error, *filter(None, [field]))}).") from None
