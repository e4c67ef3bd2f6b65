"""Stores what is still to be sent, so that a crash or an outage cannot lose it."""

import time
from dataclasses import dataclass

from remit.domain.notice import Notice, PullCheck, PullRequest
from remit.store.database import Database
from remit.store.tables import outbox

_columns = outbox.c
Item = Notice | PullRequest | PullCheck
_KINDS: dict[str, type[Item]] = {"notice": Notice, "pull_request": PullRequest, "pull_check": PullCheck}


@dataclass(frozen=True)
class Unsent:
    item: Item
    tries: int
    due_at: float
    error: str


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, item: Item) -> None:
        """Does nothing if the item's key was ever added before."""
        kind = next(name for name, cls in _KINDS.items() if isinstance(item, cls))
        row = {"key": item.key, "kind": kind, "body": item.model_dump_json(), "due_at": 0.0, "error": ""}
        self._database.write(self._database.insert_if_new(outbox).values(row))

    def has(self, key: str) -> bool:
        return bool(self._database.rows(outbox.select().where(_columns.key == key)))

    def has_any(self, start: str) -> bool:
        """Whether a key that starts so was ever added."""
        return bool(
            self._database.rows(outbox.select().where(_columns.key.startswith(start, autoescape=True)).limit(1))
        )

    def unsent(self) -> list[Unsent]:
        """Oldest first."""
        rows = self._database.rows(outbox.select().where(_columns.due_at.is_not(None)).order_by(_columns.number))
        return [
            Unsent(_KINDS[row.kind].model_validate_json(row.body), row.tries, row.due_at, row.error) for row in rows
        ]

    def tried(self, key: str, error: str = "", *, again_in: float | None = None) -> None:
        due_at = None if again_in is None else time.time() + again_in
        update = outbox.update().where(_columns.key == key)
        self._database.write(update.values(tries=_columns.tries + 1, due_at=due_at, error=error))
