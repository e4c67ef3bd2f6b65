"""Events that come in from a service. Their text may serve as context, but never grants anything."""

from datetime import datetime, timedelta
from typing import Literal, get_args

from remit.domain.code_review import InlinePost
from remit.domain.frozen import Frozen

Forge = Literal["github", "gitea", "gitlab"]
FORGES: tuple[Forge, ...] = get_args(Forge)
Source = str
"""The name of a channel, and of its table in the settings."""
Decision = Literal["accept", "stop", "ignore", "unavailable", "context"]

Kind = Literal[
    "message",  # New text by a person: an issue, a comment, a review, a chat message.
    "edit",  # Earlier text was changed or deleted.
    "labelled",  # An issue was given Remit's label, which asks for it.
    "cancelled",  # That issue was closed, or its label taken off.
    "ci_failed",
    "ci_passed",
    "merged",  # A pull request.
    "closed",  # An issue on a forge, or a pull request without a merge.
    "pushed",  # A pull request was opened, or has new commits.
    "conflicted",  # A ticket's pull request no longer merges into its target.
    "changed",  # A webhook told of something that only a poll can read in full.
    "other",
]

_STOP_WORDS = ("stop", "please stop", "cancel", "abort", "停", "停止", "停下", "取消")
_CLOCK_SLACK = timedelta(seconds=2)


class Blocker(Frozen):
    thread: str
    done: bool


class Placement(Frozen):
    """An issue's priority, assignee and blockers on the service's own board."""

    thread: str
    priority: int = 0
    assignee: str | None = None
    """A person. None if it is nobody's, or Remit's."""
    blockers: tuple[Blocker, ...] = ()


class PullBranches(Frozen):
    """Where a pull request comes from and goes to."""

    head: str
    base: str
    is_fork: bool = False
    is_open: bool = True
    is_from_default: bool = False
    """Its head is the project's default branch."""


class Incoming(Frozen):
    source: Source
    key: str
    """Identifies the event, whether it is delivered, redelivered or polled."""
    kind: Kind
    thread: str = ""
    """The conversation, as its channel names it. Replies go there."""
    project: str = ""
    """A forge's `owner/name`, Jira's project key, a chat's id, or a name from `[repos]` for CI."""
    author: str = ""
    """As rules name people: a login, an account id or an open id."""
    co_authors: tuple[str, ...] = ()
    """Others who shaped the request. A rule must name each of them too."""
    from_bot: bool = False
    addressed: bool = False
    """The author mentioned Remit in their own words: not in a quotation, in code, or by a later edit."""
    text: str = ""
    """Word for word."""
    own_words: str = ""
    """`text` without the mention, quotations and code. A bare "yes" or "stop" is looked for here."""
    title: str = ""
    context: str = ""
    """The surrounding text, by any author: the issue's body, a diff hunk, a CI log."""
    url: str = ""
    written_at: datetime | None = None
    direct: bool = False
    """It is in a private chat with Remit, where people seldom use threads."""
    commit: str | None = None
    """What CI ran on, or what a pull request was merged as."""
    acceptance: tuple[str, ...] = ()
    placement: Placement | None = None
    post: str = ""
    """The post's name on its forge, for a reaction to it."""
    is_review: bool = False
    """It asks for changes, or starts a discussion of a line. On a ticket's own pull request it needs no mention."""
    inline: tuple[InlinePost, ...] = ()
    pull: PullBranches | None = None
    """Set if the thread is a pull request."""
    paths: tuple[str, ...] = ()
    """Those in conflict."""

    @property
    def conversation(self) -> str:
        """The thread's name, made unique across services."""
        return f"{self.source}:{self.thread}"

    @property
    def says_stop(self) -> bool:
        """Recognised without a model, so that a ticket can be stopped while the provider is down."""
        return self.own_words.strip(" \n.!,。！，").casefold() in _STOP_WORDS

    def predates(self, moment: datetime | None) -> bool:
        return bool(self.written_at and moment and self.written_at + _CLOCK_SLACK < moment)


class Trigger(Frozen):
    """An incoming event, which is never changed, and what was decided for it."""

    id: str
    received_at: datetime
    event: Incoming
    decision: Decision | None = None
    reason: str = ""
    rule: str | None = None
    policy_version: str | None = None
    ticket: str | None = None
    observed: bool = False
    """Intake was only observing, so the decision had no effect."""
    tries: int = 0
