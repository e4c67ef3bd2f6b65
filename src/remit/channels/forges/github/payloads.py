"""The parts of GitHub's objects that Remit reads. Webhooks and the REST API share them."""

from typing import Annotated, Any

from pydantic import AwareDatetime, Field

from remit.channels.payload import Payload

PROJECT = r"[A-Za-z0-9_][A-Za-z0-9_.-]*/[A-Za-z0-9_.-]*[A-Za-z0-9_-][A-Za-z0-9_.-]*"
Sha = Annotated[str, Field(pattern=r"^\w+$")]


class User(Payload):
    login: str = ""
    type: str = ""


class Project(Payload):
    full_name: str = Field(pattern=f"^{PROJECT}$")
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


class Head(Payload):
    ref: str = ""
    sha: str = ""


class Issue(Post):
    """An issue or a pull request, which is an issue with more fields."""

    number: int
    title: str = ""
    state: str = "open"
    pull_request: dict[str, Any] | None = None
    head: Head | None = None
    closed_at: AwareDatetime | None = None
    merged: bool = False
    merged_at: AwareDatetime | None = None
    merged_by: User = Field(default_factory=User)
    merge_commit_sha: str | None = None

    @property
    def is_pull(self) -> bool:
        return self.pull_request is not None or self.head is not None


class Comment(Post):
    id: int
    issue_url: str = ""


class ReviewComment(Comment):
    issue_url: str = Field(default="", validation_alias="pull_request_url")
    path: str = ""
    diff_hunk: str = ""


class Review(Post):
    id: int
    state: str = ""
    submitted_at: AwareDatetime | None = None


class App(Payload):
    slug: str = ""
    name: str = ""


class Output(Payload):
    title: str = ""
    summary: str = ""
    text: str = ""


class CheckSuite(Payload):
    id: int = 0
    head_sha: str = ""
    conclusion: str = ""
    app: App = Field(default_factory=App)
    latest_check_runs_count: int = 0


class Run(Payload):
    id: int
    head_sha: Sha
    name: str = ""
    conclusion: str = ""
    html_url: str = ""


class CheckRun(Run):
    output: Output = Field(default_factory=Output)
    app: App = Field(default_factory=App)
    check_suite: CheckSuite = Field(default_factory=CheckSuite)


class WorkflowRun(Run):
    run_attempt: int = 1
    check_suite_id: int = 0


class Status(Payload):
    id: int = 0
    state: str
    context: str = ""
    description: str = ""
    target_url: str = ""


class Annotation(Payload):
    path: str = ""
    start_line: int = 0
    annotation_level: str = "failure"
    message: str = ""
