"""Verifies a webhook request, and turns it into events."""

import hashlib
from collections.abc import Mapping
from urllib.parse import unquote_to_bytes

from pydantic import Field, ValidationError
from pydantic_core import from_json

from remit.channels.channel import BadSignature, HookClosed, Malformed, is_signature, secret
from remit.channels.forges.github import checks, payloads
from remit.channels.forges.github.events import ThreadPost, closing_event, thread_name
from remit.channels.payload import P, Payload, first_problem
from remit.domain.trigger import Incoming
from remit.settings.github import GitHub


class _Delivery(Payload):
    action: str = ""
    repository: payloads.Project | None = None
    sender: payloads.User = Field(default_factory=payloads.User)


class _Activity(Payload):
    issue: payloads.Issue | None = None
    pull_request: payloads.Issue | None = None
    changes: dict[str, object] | None = None


class _CommitStatus(payloads.Status):
    sha: payloads.Sha


_POSTS: dict[str, tuple[type[payloads.Comment | payloads.Review], str]] = {
    "issue_comment": (payloads.Comment, "comment"),
    "pull_request_review_comment": (payloads.ReviewComment, "comment"),
    "pull_request_review": (payloads.Review, "review"),
}
_ACTIVITY = ("issues", "pull_request", *_POSTS)
_CI = ("check_run", "check_suite", "workflow_run", "status")


def verify(table: GitHub, headers: Mapping[str, str], body: bytes) -> None:
    if not (key := secret(table.webhook_secret_env)):
        raise HookClosed("GitHub's webhook is closed.\nSet `github.webhook_secret_env`, and the variable it names.")
    if not is_signature(headers.get("x-hub-signature-256", ""), key, body):
        raise BadSignature("X-Hub-Signature-256 is missing or wrong.\nGive GitHub's webhook and Remit the same secret.")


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
    post = ThreadPost(project, issue, issue)
    if name in _POSTS:
        model, field = _POSTS[name]
        post = ThreadPost(project, issue, _parse(model, body, field))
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


def _ci_event(name: str, project: str, body: bytes) -> Incoming | None:
    """Returns None while the check is still running."""
    if name == "status":
        status = _parse(_CommitStatus, body)
        return checks.status_event(project, status.sha, status) if status.state != "pending" else None
    if name == "check_run":
        check = _parse(payloads.CheckRun, body, name)
        return checks.check_run_event(project, check) if check.conclusion else None
    if name == "check_suite":
        suite = _parse(payloads.CheckSuite, body, name)
        return checks.check_suite_event(project, suite) if suite.conclusion else None
    run = _parse(payloads.WorkflowRun, body, name)
    return checks.workflow_run_event(project, run) if run.conclusion else None


def _parse(model: type[P], body: bytes, field: str = "") -> P:
    """Reads the whole body as `model`, or one field of a body that is known to be a JSON object."""
    try:
        return model.model_validate(from_json(body).get(field)) if field else model.model_validate_json(body)
    except ValidationError as error:
        raise Malformed(f"this is not a GitHub event ({first_problem(error, *filter(None, [field]))}).") from None
