"""Turns activity in issues and pull requests into events. A webhook and a poll give an event the same key."""

import hashlib
import re
from dataclasses import dataclass

from remit.channels.channel import ServiceRefused
from remit.channels.forges.github.markdown import has_marker
from remit.channels.forges.github.payloads import PROJECT, Comment, Issue, Review, ReviewComment, User
from remit.channels.forges.github.prose import own_words
from remit.domain.trigger import Incoming
from remit.domain.wording import clipped

_MAX_CONTEXT_LENGTH = 12_000


def thread_name(project: str, number: int) -> str:
    return f"{project}#{number}".lower()


def parse_thread(thread: str) -> tuple[str, int]:
    if not (found := re.fullmatch(rf"({PROJECT})#([0-9]+)", thread)):
        raise ServiceRefused(f"{thread!r} is not an issue or a pull request, which are named as owner/name#12.")
    return found[1].lower(), int(found[2])


@dataclass(frozen=True)
class ThreadPost:
    """A post, with the issue or pull request that it belongs to."""

    project: str
    issue: Issue
    post: Issue | Comment | Review

    def created(self, handle: str) -> Incoming:
        addressed, words = own_words(self.post.body, handle)
        event = self._event(self._key, self.post.user, handle)
        return event.model_copy(update={"kind": "message", "addressed": addressed, "own_words": words})

    def edited(self, editor: User, handle: str) -> Incoming:
        digest = hashlib.sha256(self.post.body.encode(errors="replace")).hexdigest()[:16]
        return self._event(f"{self._key}/edited/{digest}", editor, handle)

    def deleted(self, by: User, handle: str) -> Incoming:
        return self._event(f"{self._key}/deleted", by, handle).model_copy(update={"text": ""})

    @property
    def _key(self) -> str:
        thread = thread_name(self.project, self.issue.number)
        if isinstance(self.post, Issue):
            return f"{thread}/body"
        name = {Comment: "comment", ReviewComment: "review-comment", Review: "review"}[type(self.post)]
        return f"{thread}/{name}/{self.post.id}"

    def _event(self, key: str, author: User, handle: str) -> Incoming:
        login = author.login.lower()
        # The marker tells Remit's posts from its user's, where both use one account.
        from_bot = author.type == "Bot" or login.endswith("[bot]") or login == handle.lower()
        return Incoming(
            source="github",
            key=key,
            kind="edit",
            thread=thread_name(self.project, self.issue.number),
            project=self.project,
            author=author.login,
            from_bot=from_bot or has_marker(self.post.body),
            text=self.post.body,
            title=self.issue.title,
            context=self._context,
            url=self.post.html_url,
        )

    @property
    def _context(self) -> str:
        issue, post = self.issue, self.post
        noun = "Pull request" if issue.is_pull or isinstance(post, Review | ReviewComment) else "Issue"
        parts = [f"{noun} #{issue.number}, opened by {issue.user.login or 'an unknown account'}: {issue.title}"]
        if not isinstance(post, Issue):
            parts.append(clipped(issue.body, _MAX_CONTEXT_LENGTH))
        if isinstance(post, ReviewComment):
            parts.append(f"The comment is on {post.path}, at the end of:\n{post.diff_hunk[-_MAX_CONTEXT_LENGTH:]}")
        if isinstance(post, Review) and post.state:
            parts.append(f"The review's state: {post.state.lower().replace('_', ' ')}.")
        return "\n\n".join(filter(None, parts))


def closing_event(project: str, pull: Issue, by: User) -> Incoming:
    """The event for a merged or closed pull request. It is never `from_bot`, as a merge queue's merge counts too."""
    thread, merged = thread_name(project, pull.number), pull.merged or pull.merged_at is not None
    closed_at = int(pull.closed_at.timestamp()) if pull.closed_at else 0
    return Incoming(
        source="github",
        key=f"{thread}/merged" if merged else f"{thread}/closed/{closed_at}",
        kind="merged" if merged else "closed",
        thread=thread,
        project=project,
        author=by.login,
        title=pull.title,
        url=pull.html_url,
        # An unmerged pull request has one too: GitHub's trial merge.
        commit=pull.merge_commit_sha if merged else None,
    )
