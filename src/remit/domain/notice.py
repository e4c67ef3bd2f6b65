"""Messages and pull requests to send to a service."""

from typing import Literal, Self

from remit.domain.code_review import InlinePost
from remit.domain.events import Attachment
from remit.domain.frozen import Frozen
from remit.domain.trigger import Source

GATE_STATUS, CHECK_STATUS = OWN_STATUSES = ("remit/gate", "remit/check")


class Link(Frozen):
    label: str
    url: str


class Text(Frozen):
    """A message's content. Any string may come from a model or a stranger, so channels show it literally."""

    headline: str
    quote: str = ""
    """A summary, a question or a report, of several lines."""
    facts: tuple[str, ...] = ()
    code: str = ""
    """A diff. A channel that has little room may leave it out."""
    links: tuple[Link, ...] = ()
    footer: str = ""


class Section(Frozen):
    """A part of a pull request's description."""

    title: str
    text: str = ""
    is_quote: bool = False
    facts: tuple[str, ...] = ()
    commands: str = ""


class CommitStatus(Frozen):
    commit: str
    name: str
    ok: bool
    words: str
    """The host's own, and short: GitHub takes 140 characters."""
    url: str | None = None


class Notice(Frozen):
    key: str
    """However often a notice with this key is sent, its thread gets it once."""
    source: Source
    thread: str
    text: Text | None = None
    progress: Literal["started", "finished"] | None = None
    """For a service that has its own board. Others ignore it."""
    attachments: tuple[Attachment, ...] = ()
    choices: tuple[str, ...] = ()
    """Answers that a chat may offer as buttons."""
    edits: str = ""
    """Notices with the same value here are one comment, which each of them rewrites."""
    reacts_to: str = ""
    """As `Incoming.post`."""
    inline: InlinePost | None = None
    """The comment that the text answers."""
    status: CommitStatus | None = None

    @classmethod
    def to(cls, conversation: str, key: str, **content: object) -> Self:
        source, _, thread = conversation.partition(":")
        return cls.model_validate({"key": key, "source": source, "thread": thread, **content})


class PullRequest(Frozen):
    """A request to open or update the branch's one pull request. It is safe to repeat."""

    key: str
    source: Source = "github"
    ticket: str
    repo: str
    """As in `Order.repo`."""
    project: str
    """`owner/name`."""
    branch: str
    commit: str
    replaces: str | None = None
    """The commit that Remit pushed there before. Any other on the branch is a person's, and is never overwritten."""
    target: str
    title: str
    sections: tuple[Section, ...] = ()
    text: Text
    """It follows the sections."""
    issue: int | None = None
    """The project's issue in which the work was requested."""
    closes: bool = False
    """The request was for the whole issue."""
    status: CommitStatus | None = None


class PullCheck(Frozen):
    """A request to run `remit check` on a pull request's commit, and to post the result."""

    key: str
    source: Source
    thread: str
    repo: str
    """Its name in `[repos]`."""
    commit: str
    base: str
    author: str
    checks: tuple[str, ...] = ()
    untrusted: bool = True
