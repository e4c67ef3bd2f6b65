"""The parts of GitLab's objects that Remit reads, and their translation into the shapes that all forges share."""

from typing import Any

from pydantic import AwareDatetime, Field

from remit.channels.forges import payloads as shared
from remit.channels.payload import Payload

_BOT_PREFIXES = ("project_", "group_", "service_account_")


class User(Payload):
    id: int = 0
    username: str = ""
    bot: bool = False

    @property
    def as_shared(self) -> shared.User:
        is_token = self.username.startswith(_BOT_PREFIXES) and ("_bot" in self.username or "account" in self.username)
        return shared.User(login=self.username, type="Bot" if self.bot or is_token else "")


class Member(User):
    access_level: int = 0


class Project(Payload):
    path_with_namespace: str = Field(pattern=rf"^{shared.SEGMENT}(/{shared.SEGMENT})+$")
    default_branch: str = ""
    archived: bool = False


class Issue(Payload):
    """An issue or a merge request."""

    iid: int
    title: str = ""
    description: str = ""
    state: str = "opened"
    author: User = User()
    labels: tuple[str, ...] = ()
    web_url: str = ""
    created_at: AwareDatetime | None = None
    updated_at: AwareDatetime | None = None
    closed_at: AwareDatetime | None = None
    merged_at: AwareDatetime | None = None
    merge_user: User = User()
    closed_by: User = User()
    sha: str = ""
    source_branch: str = ""
    target_branch: str = ""
    source_project_id: int = 0
    target_project_id: int = 0
    merge_commit_sha: str = ""
    squash_commit_sha: str = ""

    @property
    def as_shared(self) -> shared.Issue:
        fields: dict[str, Any] = {name: getattr(self, name) for name in ("title", "created_at", "updated_at")}
        if self.source_branch:
            fields |= {
                "sign": "!",
                "head": {"ref": self.source_branch, "sha": self.sha, "repo": {"id": self.source_project_id}},
                "base": {"ref": self.target_branch, "repo": {"id": self.target_project_id}},
                "merged": self.state == "merged",
                "merged_at": self.merged_at,
                # A fast-forward merge makes no commit of its own.
                "merge_commit_sha": self.squash_commit_sha or self.merge_commit_sha or self.sha,
            }
        return shared.Issue(
            number=self.iid,
            body=self.description,
            state="closed" if self.state in ("closed", "merged") else "open",
            user=self.author.as_shared,
            labels=tuple(shared.Label(name=name) for name in self.labels),
            html_url=self.web_url,
            closed_at=self.closed_at,
            merged_by=(self.merge_user if self.merge_user.id else self.closed_by).as_shared,
            **fields,
        )


class Position(Payload):
    new_path: str = ""
    old_path: str = ""
    new_line: int = 0
    old_line: int = 0


class Note(Payload):
    id: int
    body: str = ""
    author: User = User()
    created_at: AwareDatetime
    updated_at: AwareDatetime
    resolved_at: AwareDatetime | None = None
    system: bool = False
    internal: bool = False
    confidential: bool = False
    position: Position | None = None


class Discussion(Payload):
    id: str
    notes: tuple[Note, ...] = ()

    @property
    def comments(self) -> list[shared.ReviewComment]:
        """People's notes. An internal one is left out, as Remit's answer to it would be public."""
        notes = [note for note in self.notes if not (note.system or note.internal or note.confidential)]
        return [self._comment(note, notes[0]) for note in notes]

    def _comment(self, note: Note, first: Note) -> shared.ReviewComment:
        at = note.position or Position()
        comment = shared.ReviewComment(
            id=note.id,
            body=note.body,
            user=note.author.as_shared,
            created_at=note.created_at,
            updated_at=note.updated_at,
            discussion=self.id,
            in_reply_to_id=0 if note is first else first.id,
            path=at.new_path or at.old_path,
            line=at.new_line or at.old_line,
            side="RIGHT" if at.new_line or not at.old_line else "LEFT",
        )
        # Resolving a note changes its time too.
        return comment.model_copy(update={"is_edited": comment.is_changed_after(note.resolved_at or note.created_at)})


class LabelEvent(Payload):
    id: int
    action: str = ""
    user: User = User()
    label: shared.Label = shared.Label()
    created_at: AwareDatetime


class Status(Payload):
    """Of a commit. A job of GitLab's own CI is one too, under the job's id."""

    id: int
    name: str = ""
    status: str = ""
    description: str = ""
    target_url: str = ""
    allow_failure: bool = False


class Delivery(Payload):
    object_kind: str = ""
    project: Project | None = None
    user: User = User()
    user_username: str = ""
