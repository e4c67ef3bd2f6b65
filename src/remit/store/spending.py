"""What all tickets together have spent on each day of UTC."""

from datetime import UTC, date, datetime

import sqlalchemy as sa

from remit.store.database import Database
from remit.store.tables import facts

_dollars = sa.cast(facts.c.value, sa.Float)


class Spending:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, dollars: float) -> None:
        name = _name(datetime.now(UTC).date())
        with self._database.writing() as connection:
            connection.execute(self._database.insert_if_new(facts), {"name": name, "value": "0"})
            total = sa.cast(_dollars + dollars, sa.Text)
            connection.execute(facts.update().where(facts.c.name == name).values(value=total))

    def today(self) -> float:
        query = sa.select(facts.c.value).where(facts.c.name == _name(datetime.now(UTC).date()))
        return float(self._database.scalar(query) or 0)


def _name(day: date) -> str:
    return f"spent {day}"
