"""Stores remembered preferences, and whether the user has accepted each."""

import re

import sqlalchemy as sa

from remit.domain.errors import RemitError
from remit.domain.memory import Memory, MemoryStatus
from remit.domain.wording import printable
from remit.store.database import Database
from remit.store.tables import memories

_columns = memories.c


class Memories:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Memory]:
        return [_memory(row) for row in self._database.rows(memories.select().order_by(_columns.number))]

    def proposed(self) -> list[Memory]:
        query = memories.select().where(_columns.status == "proposed").order_by(_columns.number)
        return [_memory(row) for row in self._database.rows(query)]

    def accepted(self, repo: str) -> list[str]:
        return [memory.text for memory in self.all() if memory.status == "accepted" and memory.repo in (None, repo)]

    def add(self, text: str, repo: str | None) -> Memory:
        return self._insert(text=text, repo=repo, status="accepted", ticket=None)

    def propose(self, text: str, repo: str | None, ticket: str) -> Memory | None:
        """Returns None if the user has seen this text before, whatever they decided."""
        text = printable(text)  # A model wrote it, and PostgreSQL refuses a NUL.
        if any(memory.text.casefold() == text.casefold() and memory.repo in (None, repo) for memory in self.all()):
            return None
        return self._insert(text=text, repo=repo, status="proposed", ticket=ticket)

    def decide(self, id: str, status: MemoryStatus) -> Memory:
        return self._change(id, memories.update().values(status=status))

    def forget(self, id: str) -> Memory:
        return self._change(id, memories.delete())

    def _insert(self, **values: str | None) -> Memory:
        with self._database.writing() as connection:
            return _memory(connection.execute(memories.insert().values(values).returning(memories)).one())

    def _change(self, id: str, statement: sa.Update | sa.Delete) -> Memory:
        found = re.fullmatch(r"(?:M-?)?([0-9]{1,9})", id.strip(), re.IGNORECASE)
        with self._database.writing() as connection:
            which = statement.where(_columns.number == (int(found[1]) if found else 0))
            row = connection.execute(which.returning(memories)).one_or_none()
        if row is None:
            raise RemitError(f"there is no memory {id}.\nSee which there are with `remit memory list`.")
        return _memory(row)


def _memory(row: sa.Row[*tuple[object, ...]]) -> Memory:
    return Memory(id=f"M-{row.number}", text=row.text, repo=row.repo, status=row.status, ticket=row.ticket)
