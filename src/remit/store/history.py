"""Reads parts of one ticket's history through indexes, so that its length does not matter."""

from collections.abc import Collection
from datetime import UTC
from typing import get_args

import sqlalchemy as sa

from remit.domain.events import Entry, Event
from remit.store.database import Database
from remit.store.tables import events

_columns = events.c
# Each is read by its own class: one reader for the whole union would build fifty schemas to read a few.
EVENT_TYPES: dict[str, type[Event]] = {
    event.model_fields["kind"].default: event for event in get_args(get_args(Event)[0])
}


class History:
    def __init__(self, database: Database, number: int, until: int | None = None) -> None:
        """With `until`, later events are left out."""
        self._database = database
        self._number = number
        self._conditions = [_columns.ticket == number, *([] if until is None else [_columns.seq <= until])]

    def length(self) -> int:
        return self._database.scalar(sa.select(sa.func.max(_columns.seq)).where(*self._conditions)) or 0

    def after(self, seq: int, most: int | None = None) -> list[Entry]:
        return self._read(self._select(_columns.seq > seq).order_by(_columns.seq).limit(most))

    def of_kinds(self, kinds: Collection[str], after: int = 0) -> list[Entry]:
        # Asked to sort, SQLite would walk the whole history in place of the index of kinds.
        query = self._select(_columns.kind.in_(kinds), *([_columns.seq > after] if after else []))
        return sorted(self._read(query), key=lambda entry: entry.seq)

    def last(self, kind: str) -> Entry | None:
        return next(iter(self._read(self._select(_columns.kind == kind).order_by(_columns.seq.desc()).limit(1))), None)

    def latest(self, most: int, *, agent: str | None = None, without: Collection[str] = ()) -> list[Entry]:
        """Oldest first."""
        query = self._select(_columns.kind.not_in(without), *([_columns.agent == agent] if agent else []))
        return self._read(query.order_by(_columns.seq.desc()).limit(most))[::-1]

    def _select(self, *conditions: sa.ColumnElement[bool]) -> sa.Select[*tuple[object, ...]]:
        return events.select().where(*self._conditions, *conditions)

    def _read(self, query: sa.Executable) -> list[Entry]:
        return [
            Entry.model_construct(
                ticket=f"T-{self._number}",
                seq=row.seq,
                at=row.at if row.at.tzinfo else row.at.replace(tzinfo=UTC),
                event=EVENT_TYPES[row.kind].model_validate_json(row.body),
            )
            for row in self._database.rows(query)
        ]
