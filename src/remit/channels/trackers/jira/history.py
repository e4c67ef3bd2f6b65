"""Who did what to an issue, by its changelog."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from remit.channels.trackers.jira.shapes import UNKNOWN, Change, Issue, User
from remit.settings.jira import Jira


@dataclass(frozen=True)
class History:
    table: Jira
    me: str
    issue: Issue
    changelog: Sequence[Change] | None
    """None if Jira did not show all of it. Every author is then unknown."""
    done_statuses: Collection[str]

    @property
    def labelled(self) -> bool:
        return self.issue.fields.has_label(self.table.label)

    @cached_property
    def labelling(self) -> Change:
        return self._last(lambda it: it.adds(self.table.label)) or self._creation

    @cached_property
    def offering(self) -> Change:
        """What last put the issue on Remit's board: the label, or a person's reopening."""
        return self._last(lambda it: it.adds(self.table.label) or self._reopens(it)) or self._creation

    @cached_property
    def since_offering(self) -> Sequence[Change]:
        changes = self.changelog or ()
        return changes[changes.index(self.offering) + 1 :] if self.offering in changes else changes

    @property
    def later_edit(self) -> Change | None:
        return next(filter(self._edits, reversed(self.since_offering)), None)

    @property
    def last_move(self) -> Change | None:
        return self._last(lambda it: it.of("status"))

    @property
    def writers(self) -> list[str]:
        """Whoever last wrote each part of the request. To edit the description is to adopt the first summary."""
        parts = [self._last(lambda it: it.of("description")) or self._creation, self._last(lambda it: it.of("summary"))]
        if self.issue.fields.custom(self.table.acceptance_field):
            parts.append(self._last(self._edits_criteria) or self._first_criteria)
        # What Remit's account wrote is a plan, which counts only once a person labels it.
        return [it.author.id for it in parts if it and it.author.id != self.me]

    @property
    def withdrawal(self) -> tuple[str, Change] | None:
        """How and by whom the issue was taken off Remit's board, if it is off."""
        unseen = Change(id=f"after-{self.offering.name}")
        if not self.labelled:
            return "The label was taken off.", self._last(lambda it: it.removes(self.table.label)) or unseen
        status, move = self.issue.fields.status, self.last_move or unseen
        if status.done and move.author.id != self.me:
            return f"The issue was moved to {status.name}.", move
        return None

    @cached_property
    def _creation(self) -> Change:
        """The creator is fixed, while anyone who may edit the issue may name any reporter."""
        creator = User(name=UNKNOWN) if self.changelog is None else self.issue.fields.creator
        return Change(id="created", author=creator)

    @property
    def _first_criteria(self) -> Change:
        """Data Center's changelog has only a field's name. Without that, an edit may have gone unseen."""
        by_id = all(item.field_id for it in self.changelog or () for item in it.items if item.fieldtype == "custom")
        return self._creation if by_id or self.table.acceptance_field in self.issue.names else Change()

    def _last(self, test: Callable[[Change], object]) -> Change | None:
        return next(filter(test, reversed(self.changelog or ())), None)

    def _reopens(self, change: Change) -> bool:
        if change.author.id == self.me or not (move := change.of("status")):
            return False
        if self.done_statuses:
            return move.old_id in self.done_statuses and move.new_id not in self.done_statuses
        return (resolution := change.of("resolution")) is not None and not resolution.new

    def _edits(self, change: Change) -> bool:
        return bool(change.of("description") or change.of("summary")) or self._edits_criteria(change)

    def _edits_criteria(self, change: Change) -> bool:
        id = self.table.acceptance_field
        name = self.issue.names.get(id or "")
        return any(it.field_id == id if it.field_id else it.field in (id, name) for it in change.items)
