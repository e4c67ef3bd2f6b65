"""Copies one database into another, as it is at one moment. Either may be SQLite or PostgreSQL."""

from datetime import UTC, datetime

import sqlalchemy as sa

from remit.store import tables
from remit.store.database import Database

_ROWS_AT_ONCE = 500


def is_empty(database: Database) -> bool:
    kept = (tables.tickets, tables.triggers, tables.memories, tables.tokens)
    return not any(database.scalar(sa.select(sa.func.count()).select_from(table)) for table in kept)


def count_tickets(database: Database) -> int:
    return int(database.scalar(sa.select(sa.func.count()).select_from(tables.tickets)))


def blob_ids(database: Database) -> list[str]:
    return [row.id for row in database.rows(sa.select(tables.blobs.c.id).distinct())]


def copy_rows(source: Database, target: Database) -> None:
    """Replaces the target's rows, but for its blobs. No worker or leader of the source holds anything in the copy."""
    copied = [table for table in tables.metadata.sorted_tables if table is not tables.blobs]
    with source.reading() as reader, target.writing() as writer:
        if source.shared:
            reader.execution_options(isolation_level="REPEATABLE READ")
        else:
            reader.exec_driver_sql("BEGIN")
        for table in reversed(copied):
            writer.execute(table.delete())
        for table in copied:
            query = table.select().execution_options(yield_per=_ROWS_AT_ONCE)
            for rows in reader.execute(query).mappings().partitions():
                writer.execute(table.insert(), [_in_utc(row) for row in rows])
            if target.shared and (key := table.autoincrement_column) is not None:
                sequence = sa.func.pg_get_serial_sequence(table.name, key.name)
                writer.execute(sa.select(sa.func.setval(sequence, sa.func.max(key))))
        writer.execute(tables.tickets.update().values(heard_at=0))
        writer.execute(tables.cursors.delete().where(tables.cursors.c.name == "leader"))


def _in_utc(row: sa.RowMapping) -> dict[str, object]:
    """SQLite keeps no time zone, and PostgreSQL answers in its own."""
    times = {name: value for name, value in row.items() if isinstance(value, datetime)}
    return {**row} | {name: at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC) for name, at in times.items()}
