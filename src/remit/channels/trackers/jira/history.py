"""Reads an issue's changelog to find who did what."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from remit.channels.trackers.jira.payloads import UNKNOWN, Change, Issue, User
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
        return self._last(lambda change: change.adds(self.table.label)) or self._creation

    @cached_property
    def handover(self) -> Change:
        """The change that last handed the issue to Remit: adding the label, or a person reopening it."""
        return self._last(lambda change: change.adds(self.table.label) or self._reopens(change)) or self._creation

    @cached_property
    def since_handover(self) -> Sequence[Change]:
        changes = self.changelog or ()
        return changes[changes.index(self.handover) + 1 :] if self.handover in changes else changes

    @property
    def edit_since_handover(self) -> Change | None:
        return next(filter(self._edits, reversed(self.since_handover)), None)

    @property
    def writers(self) -> list[str]:
        """Who last wrote each part of the request. Whoever edits the description adopts the first summary."""
        description = self._last(lambda change: change.of("description")) or self._creation
        parts = [description, self._last(lambda change: change.of("summary"))]
        if self.issue.fields.custom(self.table.acceptance_field):
            parts.append(self._last(self._edits_criteria) or self._first_criteria)
        # What Remit's account wrote is a plan, which counts only once a person labels it.
        return [part.author.id for part in parts if part and part.author.id != self.me]

    @property
    def withdrawal(self) -> tuple[str, Change] | None:
        """How the issue was taken away from Remit, and the change that did it. None if it was not."""
        unseen = Change(id=f"after-{self.handover.name}")
        if not self.labelled:
            return "The label was taken off.", self._last(lambda change: change.removes(self.table.label)) or unseen
        status, move = self.issue.fields.status, self._last(lambda change: change.of("status")) or unseen
        if status.done and move.author.id != self.me:
            return f"The issue was moved to {status.name}.", move
        return None

    @cached_property
    def _creation(self) -> Change:
        """Uses the creator, which is fixed. Anyone who may edit the issue can change the reporter."""
        creator = User(name=UNKNOWN) if self.changelog is None else self.issue.fields.creator
        return Change(id="created", author=creator)

    @property
    def _first_criteria(self) -> Change:
        """Data Center's changelog identifies a field by name. If that is unknown, so is the author."""
        items = (item for change in self.changelog or () for item in change.items)
        by_id = all(item.field_id for item in items if item.fieldtype == "custom")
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
        return any(item.field_id == id if item.field_id else item.field in (id, name) for item in change.items)
