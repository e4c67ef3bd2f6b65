"""The parts of a forge's objects that Remit reads, in GitHub's shapes. Gitea sends them, and GitLab's become them."""

from datetime import datetime, timedelta
from typing import Annotated, Any

from pydantic import AliasChoices, AwareDatetime, Field

from remit.channels.payload import Payload
from remit.domain.trigger import PullBranches

SEGMENT = r"\.*[A-Za-z0-9_-][A-Za-z0-9_.-]*"
PROJECT = f"{SEGMENT}/{SEGMENT}"
Sha = Annotated[str, Field(pattern=r"^\w+$")]


class User(Payload):
    login: str = ""
    type: str = ""


class Project(Payload):
    full_name: str = Field(pattern=f"^{SEGMENT}(/{SEGMENT})+$")
    default_branch: str = ""
    archived: bool = False
    permissions: dict[str, bool] = Field(default_factory=dict)


class Permission(Payload):
    permission: str = "none"
    role_name: str = ""


class Post(Payload):
    """An issue, a comment or a review."""

    node_id: str = ""
    user: User = Field(default_factory=User)
    body: str = ""
    html_url: str = ""
    created_at: AwareDatetime | None = None
    updated_at: AwareDatetime | None = None

    def is_changed_after(self, moment: datetime) -> bool:
        """Allows for the writes of one action falling into two seconds."""
        return bool(self.updated_at and self.updated_at - moment > timedelta(seconds=1))


class Label(Payload):
    name: str = ""

    def is_named(self, name: str) -> bool:
        return bool(name) and self.name.casefold() == name.casefold()


class _Repository(Payload):
    id: int = 0


class Head(Payload):
    ref: str = ""
    sha: str = ""
    repo: _Repository = _Repository()


class Issue(Post):
    """An issue or a pull request, which is an issue with more fields."""

    number: int
    sign: str = "#"
    title: str = ""
    state: str = "open"
    labels: tuple[Label, ...] = ()
    pull_request: dict[str, Any] | None = None
    head: Head | None = None
    base: Head = Head()
    closed_at: AwareDatetime | None = None
    merged: bool = False
    merged_at: AwareDatetime | None = None
    merged_by: User = Field(default_factory=User)
    merge_commit_sha: str | None = None

    @property
    def is_pull(self) -> bool:
        return self.pull_request is not None or self.head is not None

    @property
    def branches(self) -> PullBranches | None:
        if self.head is None:
            return None
        is_fork = self.head.repo != self.base.repo
        return PullBranches(head=self.head.ref, base=self.base.ref, is_fork=is_fork, is_open=self.state == "open")

    def asks_by_label(self, name: str) -> bool:
        return self.state == "open" and not self.is_pull and any(label.is_named(name) for label in self.labels)


class Comment(Post):
    id: int
    issue_url: str = ""


class ReviewComment(Comment):
    issue_url: str = Field(default="", validation_alias="pull_request_url")
    path: str = ""
    diff_hunk: str = ""
    line: int = 0
    original_line: int = 0
    side: str = "RIGHT"
    pull_request_review_id: int = 0
    in_reply_to_id: int = 0
    discussion: str = ""
    """GitLab's name for the place of a reply."""
    is_edited: bool = False


class Review(Post):
    id: int
    state: str = ""
    submitted_at: AwareDatetime | None = None

    @property
    def asks_for_changes(self) -> bool:
        return self.state.upper() in ("CHANGES_REQUESTED", "REQUEST_CHANGES")

    @property
    def approves(self) -> bool:
        return self.state.upper() == "APPROVED"


class Status(Payload):
    id: int = 0
    state: str = Field(validation_alias=AliasChoices("state", "status"))
    context: str = ""
    description: str = ""
    url: str = Field(default="", validation_alias="target_url")


class IssueEvent(Payload):
    id: int
    event: str = ""
    actor: User = Field(default_factory=User)
    label: Label = Field(default_factory=Label)
    created_at: AwareDatetime
