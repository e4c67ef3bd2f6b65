"""Reads the webhook deliveries that GitHub and Gitea have in common."""

import hashlib
from urllib.parse import unquote_to_bytes

from pydantic import Field, ValidationError
from pydantic_core import from_json

from remit.channels.channel import Malformed
from remit.channels.forges import payloads
from remit.channels.forges.posts import Activity, changed_event, ci_event
from remit.channels.payload import P, Payload, first_problem
from remit.domain.notice import OWN_STATUSES
from remit.domain.trigger import Incoming
from remit.settings.forges import ForgeTable

_POSTS: dict[str, tuple[type[payloads.Comment | payloads.Review], str]] = {
    "issue_comment": (payloads.Comment, "comment"),
    "pull_request_review_comment": (payloads.ReviewComment, "comment"),
    "pull_request_review": (payloads.Review, "review"),
}
ACTIVITY = ("issues", "pull_request", *_POSTS)


class _Envelope(Payload):
    action: str = ""
    repository: payloads.Project | None = None
    sender: payloads.User = Field(default_factory=payloads.User)


class _Subject(Payload):
    issue: payloads.Issue | None = None
    pull_request: payloads.Issue | None = None
    label: payloads.Label | None = None
    changes: dict[str, object] | None = None


class _CommitStatus(payloads.Status):
    sha: payloads.Sha


class Delivery:
    def __init__(self, table: ForgeTable, name: str, body: bytes) -> None:
        if body.startswith(b"payload="):
            body = unquote_to_bytes(body.removeprefix(b"payload=").partition(b"&")[0].replace(b"+", b" "))
        self.table = table
        self.name = name
        self._body = body
        self._envelope = self.parse(_Envelope)

    @property
    def action(self) -> str:
        return self._envelope.action

    @property
    def project(self) -> str:
        if not self._envelope.repository:
            raise Malformed(f"the {self.name} event names no repository.")
        return self._envelope.repository.full_name.lower()

    def activity(self) -> list[Incoming]:
        project, subject, sender = self.project, self.parse(_Subject), self._envelope.sender
        if not (issue := subject.pull_request or subject.issue):
            raise Malformed(f"the {self.name} event holds no issue or pull request.")
        activity, is_comment = Activity(self.table, project, issue), self.name in _POSTS
        post = self.parse(*_POSTS[self.name]) if is_comment else issue
        match self.action:
            case "opened" | "created" | "submitted":
                return [activity.created(post), *([] if is_comment else activity.pushed())]
            case "synchronize" | "synchronized" | "reopened" if issue.is_pull:
                return activity.pushed()
            case "edited" if subject.changes is None or "body" in subject.changes:
                return [activity.edited(post, sender)]
            case "deleted":
                return [activity.deleted(post, sender)]
            case "closed":
                return [activity.closed(sender)]
            case "labeled" if subject.label and subject.label.is_named(self.table.label):
                return self.changed()
        digest = hashlib.sha256(self._body).hexdigest()[:16]
        return [activity.event("other", f"other/{digest}", sender, text=f"{self.name}: {self.action}")]

    def status(self) -> list[Incoming]:
        status = self.parse(_CommitStatus)
        return status_events(self.table, self.project, status.sha, [status])

    def changed(self) -> list[Incoming]:
        return changed_event(self.table, self.project, self.name, self._envelope.sender.login, self._body)

    def parse(self, model: type[P], field: str = "") -> P:
        """Reads the whole body as `model`, or one of its fields."""
        body = self._body
        try:
            return model.model_validate(from_json(body).get(field)) if field else model.model_validate_json(body)
        except ValidationError as error:
            problem = first_problem(error, *filter(None, [field]))
            raise Malformed(f"this is not a {self.table.title} event ({problem}).") from None


def status_events(table: ForgeTable, project: str, commit: str, statuses: list[payloads.Status]) -> list[Incoming]:
    finished = (status for status in statuses if status.state != "pending" and status.context not in OWN_STATUSES)
    return [
        ci_event(
            table, project, commit, f"status/{run.id or run.context}", run.state, run.context, run.description, run.url
        )
        for run in finished
    ]
