"""Turns an issue, its history and its comments into events."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from remit.channels.trackers.jira.history import History
from remit.channels.trackers.jira.markdown import criteria_in, criteria_in_field, own_words
from remit.channels.trackers.jira.payloads import Change, Comment, User
from remit.channels.trackers.jira.text import as_markdown
from remit.domain.trigger import Incoming, Kind, Placement
from remit.domain.wording import bulleted, clipped, printable

_MAX_CONTEXT_LENGTH = 20_000


@dataclass(frozen=True)
class IssueEvents:
    history: History
    comments: Sequence[Comment]
    url: str

    def labelled(self, placement: Placement) -> Incoming:
        history = self.history
        author, edit = history.labelling.author, history.edit_since_handover
        # Reopening repeats the request, so whoever reopened must be admitted too.
        others = dict.fromkeys([*history.writers, history.handover.author.id])
        by_people = (comment for comment in self.comments if not (self._is_bot(comment.author) or comment.restriction))
        earlier = (comment for comment in by_people if not self._is_since_handover(comment))
        context = "\n\n".join(f"{_writer(comment).id}: {as_markdown(comment.body, history.me)}" for comment in earlier)
        return self._event(
            "labelled",
            f"{history.handover.name}:{edit.name}" if edit else history.handover.name,
            author,
            co_authors=tuple(other for other in others if other != author.id),
            addressed=True,
            context=clipped(context, _MAX_CONTEXT_LENGTH),
            placement=placement,
            text=self._text,
            acceptance=tuple(dict.fromkeys((*criteria_in(self._description), *self._field_criteria))),
        )

    def edited(self, edit: Change) -> Incoming:
        others = tuple(writer for writer in dict.fromkeys(self.history.writers) if writer != edit.author.id)
        text = f"{self._text}\n\n{bulleted(self._field_criteria)}".strip()
        return self._event("edit", edit.name, edit.author, co_authors=others, text=text)

    def messages(self) -> Iterator[Incoming]:
        for comment in filter(self._is_since_handover, self.comments):
            text = as_markdown(comment.body, self.history.me)
            if comment.edited:
                yield self._event("edit", f"comment-{comment.id}:{comment.updated}", _writer(comment), text=text)
            else:
                words, addressed = own_words(text)
                fields = {"text": text, "own_words": words, "addressed": addressed}
                yield self._event("message", comment.id, comment.author, **fields)

    def cancelled(self, how: str, change: Change) -> Incoming:
        # An automation that closes the issue cancels it, as a person would.
        return self._event("cancelled", change.name, change.author, text=printable(how), from_bot=False)

    @property
    def _text(self) -> str:
        return f"{printable(self.history.issue.fields.summary)}\n\n{self._description}".strip()

    @property
    def _description(self) -> str:
        return as_markdown(self.history.issue.fields.description, self.history.me)

    @property
    def _field_criteria(self) -> tuple[str, ...]:
        history = self.history
        return criteria_in_field(as_markdown(history.issue.fields.custom(history.table.acceptance_field), history.me))

    def _is_since_handover(self, comment: Comment) -> bool:
        """An old "stop" or "yes" must not count for work that was asked for after it."""
        return comment.created is None or comment.created >= self.history.handover.created

    def _is_bot(self, user: User) -> bool:
        return user.id == self.history.me or user.account_type == "app"

    def _event(self, kind: Kind, name: str, author: User, **details: Any) -> Incoming:
        issue = self.history.issue
        details.setdefault("from_bot", self._is_bot(author))
        return Incoming(
            source="jira",
            key=f"{issue.key}:{kind}:{name}",
            kind=kind,
            thread=issue.key,
            project=self.history.table.project,
            author=author.id,
            title=printable(issue.fields.summary),
            url=self.url,
            **details,
        )


def _writer(comment: Comment) -> User:
    return comment.update_author if comment.edited else comment.author
