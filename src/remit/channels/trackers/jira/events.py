"""An issue, its history and its comments as events."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from remit.channels.trackers.jira.history import History
from remit.channels.trackers.jira.markdown import criteria_in, criteria_of, own_words
from remit.channels.trackers.jira.shapes import Change, Comment, User
from remit.channels.trackers.jira.text import as_markdown
from remit.domain.trigger import Incoming, Kind, Placement
from remit.domain.wording import bulleted, clipped, printable

_MOST_CONTEXT = 20_000


@dataclass(frozen=True)
class Events:
    history: History
    comments: Sequence[Comment]
    url: str

    def labelled(self, placement: Placement) -> Incoming:
        history = self.history
        author, edit = history.labelling.author, history.later_edit
        # To reopen is to ask again, which a stranger may not do in the labeller's name.
        others = dict.fromkeys([*history.writers, history.offering.author.id])
        earlier = (it for it in self.comments if not self._is_later(it) and not self._is_bot(it.author))
        context = "\n\n".join(f"{_writer(it).id}: {as_markdown(it.body, history.me)}" for it in earlier)
        return self._event(
            "labelled",
            f"{history.offering.name}:{edit.name}" if edit else history.offering.name,
            author,
            co_authors=tuple(it for it in others if it != author.id),
            addressed=True,
            context=clipped(context, _MOST_CONTEXT),
            placement=placement,
            text=self._text,
            acceptance=tuple(dict.fromkeys((*criteria_in(self._description), *self._field_criteria))),
        )

    def edited(self, edit: Change) -> Incoming:
        others = tuple(it for it in dict.fromkeys(self.history.writers) if it != edit.author.id)
        text = f"{self._text}\n\n{bulleted(self._field_criteria)}".strip()
        return self._event("edit", edit.name, edit.author, co_authors=others, text=text)

    def messages(self) -> Iterator[Incoming]:
        for comment in filter(self._is_later, self.comments):
            text = as_markdown(comment.body, self.history.me)
            if comment.edited:
                yield self._event("edit", f"comment-{comment.id}:{comment.updated}", _writer(comment), text=text)
            else:
                words, addressed = own_words(text)
                said = {"text": text, "own_words": words, "addressed": addressed}
                yield self._event("message", comment.id, comment.author, **said)

    def cancelled(self, how: str, change: Change) -> Incoming:
        # An automation's closing counts as a person's does.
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
        return criteria_of(as_markdown(history.issue.fields.custom(history.table.acceptance_field), history.me))

    def _is_later(self, comment: Comment) -> bool:
        """An old "stop" or "yes" must not count for work that was asked for after it."""
        return comment.created is None or comment.created >= self.history.offering.created

    def _is_bot(self, user: User) -> bool:
        return user.id == self.history.me or user.account_type == "app"

    def _event(self, kind: Kind, name: str, author: User, **more: Any) -> Incoming:
        issue = self.history.issue
        more.setdefault("from_bot", self._is_bot(author))
        return Incoming(
            source="jira",
            key=f"{issue.key}:{kind}:{name}",
            kind=kind,
            thread=issue.key,
            project=self.history.table.project,
            author=author.id,
            title=printable(issue.fields.summary),
            url=self.url,
            **more,
        )


def _writer(comment: Comment) -> User:
    return comment.update_author if comment.edited else comment.author
