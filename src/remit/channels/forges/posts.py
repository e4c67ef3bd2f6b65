"""Turns activity in issues and pull requests into events. A webhook and a poll give an event the same key."""

import hashlib
import re
from dataclasses import dataclass
from typing import NamedTuple, Self

from remit.channels.forges.markdown import has_marker
from remit.channels.forges.payloads import SEGMENT, Comment, Issue, Review, ReviewComment, User
from remit.channels.forges.prose import own_words
from remit.domain.errors import ServiceRefused
from remit.domain.trigger import Incoming, Kind
from remit.domain.wording import clipped
from remit.settings.forges import ForgeTable

MAX_CONTEXT_LENGTH = 12_000
CI_FAILURES = ("failure", "failed", "timed_out", "startup_failure", "error")


class Thread(NamedTuple):
    project: str
    number: int
    sign: str = "#"
    """GitLab numbers merge requests apart from issues, and writes them with `!`."""

    @classmethod
    def parse(cls, name: str) -> Self:
        if not (found := re.fullmatch(rf"({SEGMENT}(?:/{SEGMENT})+)([#!])([0-9]+)", name)):
            raise ServiceRefused(f"{name!r} is not an issue or a pull request, which are named as owner/name#12.")
        return cls(found[1].lower(), int(found[3]), found[2])

    @classmethod
    def of(cls, project: str, issue: Issue) -> Self:
        return cls(project.lower(), issue.number, issue.sign)

    def __str__(self) -> str:
        return f"{self.project}{self.sign}{self.number}"


@dataclass(frozen=True)
class Activity:
    """Makes the events of one issue or pull request."""

    table: ForgeTable
    project: str
    issue: Issue

    @property
    def thread(self) -> Thread:
        return Thread.of(self.project, self.issue)

    def created(self, post: Issue | Comment | Review) -> Incoming:
        addressed, words = own_words(post.body, self.table.handle)
        event = self._post_event(post, _name(post), post.user)
        return event.model_copy(update={"kind": "message", "addressed": addressed, "own_words": words})

    def edited(self, post: Issue | Comment | Review, editor: User) -> Incoming:
        digest = hashlib.sha256(post.body.encode(errors="replace")).hexdigest()[:16]
        return self._post_event(post, f"{_name(post, alone=True)}/edited/{digest}", editor)

    def deleted(self, post: Issue | Comment | Review, by: User) -> Incoming:
        return self._post_event(post, f"{_name(post, alone=True)}/deleted", by).model_copy(update={"text": ""})

    def labelled(self, id: int, by: User) -> Incoming:
        """The request is the host's own sentence. Anyone may have written the issue, so that is only its context."""
        text = f"Resolve issue #{self.issue.number}, which the context gives."
        details = {"text": text, "addressed": True, "post": "body", "context": self._context(None)}
        return self.event("labelled", f"label/{id}", by, from_bot=self._is_bot(by), **details)

    def closed(self, by: User) -> Incoming:
        """It is never `from_bot`, as a merge queue's merge counts too."""
        issue = self.issue
        # An unmerged pull request has a merge commit too: GitHub's trial merge.
        if issue.merged or issue.merged_at:
            return self.event("merged", "merged", by, commit=issue.merge_commit_sha)
        closed_at = int(issue.closed_at.timestamp()) if issue.closed_at else 0
        return self.event("closed", f"closed/{closed_at}", by, written_at=issue.closed_at)

    def pushed(self) -> list[Incoming]:
        """In the name of whoever opened the pull request. Remit's own have passed the gate already."""
        pull = self.issue
        if not (pull.head and pull.head.sha and pull.state == "open") or has_marker(pull.body):
            return []
        return [self.event("pushed", f"head/{pull.head.sha}", pull.user, commit=pull.head.sha, pull=pull.branches)]

    def event(self, kind: Kind, name: str, by: User, **details: object) -> Incoming:
        place = {"source": self.table.source, "thread": str(self.thread), "project": self.project}
        usual = {"author": by.login, "title": self.issue.title, "url": self.issue.html_url}
        return Incoming.model_validate({"kind": kind, "key": f"{self.thread}/{name}", **place, **usual, **details})

    def _post_event(self, post: Issue | Comment | Review, name: str, author: User) -> Incoming:
        # The marker tells Remit's posts from its user's, where both use one account.
        from_bot = self._is_bot(author) or has_marker(post.body)
        details = {"text": post.body, "context": self._context(post), "url": post.html_url, "post": _name(post)}
        return self.event("edit", name, author, from_bot=from_bot, **details)

    def _is_bot(self, user: User) -> bool:
        return user.type == "Bot" or user.login.lower().endswith("[bot]") or is_remit(self.table, user.login)

    def _context(self, post: Issue | Comment | Review | None) -> str:
        issue = self.issue
        noun = "Pull request" if issue.is_pull or isinstance(post, Review | ReviewComment) else "Issue"
        opener = issue.user.login or "an unknown account"
        parts = [f"{noun} {issue.sign}{issue.number}, opened by {opener}: {issue.title}"]
        if not (isinstance(post, Issue) or has_marker(issue.body)):
            parts.append(clipped(issue.body, MAX_CONTEXT_LENGTH))
        if isinstance(post, ReviewComment) and not post.pull_request_review_id:
            parts.append(f"The comment is on {post.path}, at the end of:\n{post.diff_hunk[-MAX_CONTEXT_LENGTH:]}")
        if isinstance(post, Review) and post.state:
            parts.append(f"The review's state: {post.state.lower().replace('_', ' ')}.")
        return "\n\n".join(filter(None, parts))


def is_remit(table: ForgeTable, login: str) -> bool:
    return login.lower().removesuffix("[bot]") == table.handle.lower()


def ci_event(
    table: ForgeTable, project: str, commit: str, name: str, conclusion: str, title: str, context: str, url: str
) -> Incoming:
    kind: Kind = "ci_failed" if conclusion in CI_FAILURES else "ci_passed" if conclusion == "success" else "other"
    return Incoming(
        source=table.source,
        key=f"{project}@{commit}/{name}/{kind}",
        kind=kind,
        project=project,
        commit=commit,
        title=title,
        text=f"{title or 'CI'}: {conclusion.replace('_', ' ')}",
        context=context,
        url=url,
    )


def changed_event(table: ForgeTable, project: str, what: str, by: str, body: bytes) -> list[Incoming]:
    """For a delivery that does not hold all that Remit needs. It brings the next poll forward."""
    key = f"{project}/changed/{hashlib.sha256(body).hexdigest()[:16]}"
    event = Incoming(source=table.source, key=key, kind="changed", project=project, author=by, title=what)
    return [] if is_remit(table, by) else [event]


def _name(post: Issue | Comment | Review, *, alone: bool = False) -> str:
    """A review's comments have the review's name, so that together they are one event."""
    if isinstance(post, Issue):
        return "body"
    if isinstance(post, ReviewComment):
        is_part = post.pull_request_review_id and not alone
        return f"review/{post.pull_request_review_id}" if is_part else f"review-comment/{post.id}"
    return f"{'review' if isinstance(post, Review) else 'comment'}/{post.id}"
