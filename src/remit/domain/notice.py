"""Messages and pull requests to send to a service."""

from typing import Literal, Self

from remit.domain.events import Attachment
from remit.domain.frozen import Frozen
from remit.domain.trigger import Source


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


class Notice(Frozen):
    key: str
    """However often a notice with this key is sent, its thread gets it once."""
    source: Source
    thread: str
    text: Text | None = None
    progress: Literal["started", "finished"] | None = None
    """For a service that has its own board. Others ignore it."""
    attachments: tuple[Attachment, ...] = ()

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
    text: Text
