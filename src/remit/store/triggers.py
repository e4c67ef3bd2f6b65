"""Stores each incoming event once, and each service's poll cursor."""

import json
import re
import time
from collections.abc import Sequence
from datetime import UTC, datetime

import sqlalchemy as sa
from pydantic import JsonValue

from remit.domain.errors import RemitError
from remit.domain.trigger import Incoming, Trigger
from remit.store.database import Database
from remit.store.tables import cursors, triggers

_columns = triggers.c


class Triggers:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, events: Sequence[Incoming]) -> None:
        """Ignores events that are already stored."""
        with self._database.writing() as connection:
            for event in events:
                row = {"source": event.source, "key": event.key, "event": event.model_dump_json(), "outcome": "{}"}
                times = {"received_at": datetime.now(UTC), "due_at": 0.0}
                connection.execute(self._database.insert_if_new(triggers).values(row | times))

    def all(self, most: int | None = None, *, before: int | None = None, decision: str = "") -> list[Trigger]:
        """Oldest first. With `most`, only that many of the newest."""
        query = triggers.select().order_by(_columns.number.desc()).limit(most)
        if before:
            query = query.where(_columns.number < before)
        if decision:
            query = query.where(_columns.outcome.startswith(f'{{"decision":"{decision}"', autoescape=True))
        return self._select(query)[::-1]

    def fingerprint(self) -> tuple[int, int]:
        """Changes whenever a trigger is added or decided."""
        [(count, tries)] = self._database.rows(sa.select(sa.func.count(), sa.func.sum(_columns.tries)))
        return count, tries or 0

    def get(self, id: str) -> Trigger:
        found = re.fullmatch(r"E-([0-9]{1,9})", id.strip(), re.IGNORECASE)
        if rows := self._select(triggers.select().where(_columns.number == (int(found[1]) if found else 0))):
            return rows[0]
        raise RemitError(f"there is no trigger {id}.\nSee which there are with `remit triggers`.")

    def of_ticket(self, id: str) -> list[Trigger]:
        return self._select(triggers.select().where(_columns.ticket == id).order_by(_columns.number))

    def pending(self, within: float = 0) -> list[Trigger]:
        """Returns the triggers that are due for a decision now, or within so many seconds."""
        return self._select(triggers.select().where(_columns.due_at <= time.time() + within).order_by(_columns.number))

    def settle(self, decided: Trigger, *, again_in: float | None = None) -> bool:
        """Record the decision, unless another was recorded since the trigger was read."""
        outcome = decided.model_dump_json(exclude={"id", "received_at", "event", "ticket", "tries"})
        values = {"outcome": outcome, "ticket": decided.ticket, "tries": decided.tries + 1}
        due_at = None if again_in is None else time.time() + again_in
        unchanged = (_columns.number == int(decided.id[2:]), _columns.tries == decided.tries)
        return self._database.write(triggers.update().where(*unchanged).values(**values, due_at=due_at)) > 0

    def requeue_pending(self) -> None:
        """Makes all pending triggers due now. A decision in progress for one of them is then refused."""
        pending = triggers.update().where(_columns.due_at.is_not(None))
        self._database.write(pending.values(due_at=0.0, tries=_columns.tries + 1))

    def cursor(self, name: str) -> JsonValue:
        stored = self._database.scalar(sa.select(cursors.c.value).where(cursors.c.name == name))
        return json.loads(stored) if stored else None

    def set_cursor(self, name: str, value: JsonValue) -> None:
        with self._database.writing() as connection:
            connection.execute(self._database.insert_if_new(cursors).values(name=name, value="null"))
            connection.execute(cursors.update().where(cursors.c.name == name).values(value=json.dumps(value)))

    def lead(self, worker: str, lease: float) -> bool:
        """Tries to become, or stay, the one machine that polls, decides and sends. Returns whether it is."""
        with self._database.writing() as connection:
            connection.execute(self._database.insert_if_new(cursors).values(name="leader", value='["", 0]'))
            query = sa.select(cursors.c.value).where(cursors.c.name == "leader").with_for_update()
            leader, heard_at = json.loads(connection.execute(query).scalar_one())
            if leads := leader == worker or time.time() - heard_at > lease:
                self.set_cursor("leader", [worker, time.time()])
        return bool(leads)

    def _select(self, query: sa.Executable) -> list[Trigger]:
        return [
            Trigger(
                id=f"E-{row.number}",
                received_at=row.received_at if row.received_at.tzinfo else row.received_at.replace(tzinfo=UTC),
                event=Incoming.model_validate_json(row.event),
                ticket=row.ticket,
                tries=row.tries,
                **json.loads(row.outcome),
            )
            for row in self._database.rows(query)
        ]
