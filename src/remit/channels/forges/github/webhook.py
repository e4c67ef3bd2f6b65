"""Verifying and reading a delivery."""

import hashlib
import hmac
from collections.abc import Mapping
from typing import TypeVar
from urllib.parse import unquote_to_bytes

from pydantic import Field, ValidationError

from remit.channels.channel import BadSignature, Malformed
from remit.channels.forges.github import checks
from remit.channels.forges.github.conversation import Words, ending, thread_of
from remit.channels.forges.github.shapes import (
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
from remit.channels.sparse import Sparse
from remit.domain.trigger import Incoming

S = TypeVar("S", bound=Sparse)


class _Delivery(Sparse):
    action: str = ""
    repository: Project | None = None
    sender: User = Field(default_factory=User)


class _Talk(Sparse):
    issue: Issue | None = None
    pull_request: Issue | None = None
    changes: dict[str, object] | None = None


class _Commented(Sparse):
    comment: Comment


class _CommentedInReview(Sparse):
    comment: ReviewComment


class _Reviewed(Sparse):
    review: Review


class _Checked(Sparse):
    check_run: CheckRun


class _SuiteChecked(Sparse):
    check_suite: CheckSuite


class _WorkflowRan(Sparse):
    workflow_run: WorkflowRun


class _StatusSet(Status):
    sha: Sha


_TALK = ("issues", "issue_comment", "pull_request", "pull_request_review", "pull_request_review_comment")
_CI = ("check_run", "check_suite", "workflow_run", "status")


def verify(secret: str, headers: Mapping[str, str], body: bytes) -> None:
    expected = "sha256=" + hmac.new(secret.encode(errors="surrogateescape"), body, "sha256").hexdigest()
    if not hmac.compare_digest(expected.encode(), headers.get("x-hub-signature-256", "").encode(errors="replace")):
        raise BadSignature("X-Hub-Signature-256 is missing or wrong.\nGive GitHub's webhook and Remit the same secret.")


def read(headers: Mapping[str, str], body: bytes, handle: str) -> list[Incoming]:
    if not (name := headers.get("x-github-event")):
        raise Malformed("the X-GitHub-Event header is missing.")
    if body.startswith(b"payload="):
        body = unquote_to_bytes(body.removeprefix(b"payload=").partition(b"&")[0].replace(b"+", b" "))
    delivery = _parsed(_Delivery, body)
    if name not in (*_TALK, *_CI):  # A ping, or an event that Remit has no use for.
        return []
    if not delivery.repository:
        raise Malformed(f"the {name} event names no repository.")
    project = delivery.repository.full_name.lower()
    event = _result(name, project, body) if name in _CI else _talk(name, project, delivery, body, handle)
    return [event] if event else []


def _talk(name: str, project: str, delivery: _Delivery, body: bytes, handle: str) -> Incoming:
    talk = _parsed(_Talk, body)
    if not (issue := talk.pull_request or talk.issue):
        raise Malformed(f"the {name} event holds no issue or pull request.")
    words = Words(project, issue, _post(name, body) or issue)
    match delivery.action:
        case "opened" | "created" | "submitted":
            return words.said(handle)
        case "edited" if talk.changes is None or "body" in talk.changes:
            return words.edited(delivery.sender, handle)
        case "deleted":
            return words.deleted(delivery.sender, handle)
        case "closed" if name == "pull_request":
            return ending(project, issue, delivery.sender)
    thread = thread_of(project, issue.number)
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
            return _parsed(_Commented, body).comment
        case "pull_request_review_comment":
            return _parsed(_CommentedInReview, body).comment
        case "pull_request_review":
            return _parsed(_Reviewed, body).review
    return None


def _result(name: str, project: str, body: bytes) -> Incoming | None:
    """None while it is still running."""
    if name == "status":
        status = _parsed(_StatusSet, body)
        return checks.of_status(project, status.sha, status) if status.state != "pending" else None
    if name == "check_run":
        check = _parsed(_Checked, body).check_run
        return checks.of_check_run(project, check) if check.conclusion else None
    if name == "check_suite":
        suite = _parsed(_SuiteChecked, body).check_suite
        return checks.of_check_suite(project, suite) if suite.conclusion else None
    run = _parsed(_WorkflowRan, body).workflow_run
    return checks.of_workflow_run(project, run) if run.conclusion else None


def _parsed(shape: type[S], body: bytes) -> S:
    try:
        return shape.model_validate_json(body)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the body"
        raise Malformed(f"this is not a GitHub event ({place}: {first['msg']}).") from None
