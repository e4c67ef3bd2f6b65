"""Connects to the database, and brings its schema up to date."""

import threading
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError

from remit.domain.errors import RemitError
from remit.store import postgres
from remit.store.locks import file_lock
from remit.store.tables import REVISION, metadata

_version = sa.Table("alembic_version", sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True))


class StoreUnavailable(RemitError):
    """The database cannot be read or written just now."""


class Database:
    def __init__(self, url: str | None, state: Path) -> None:
        address = _address(url) if url else sa.URL.create("sqlite", database=str(state / "remit.db"))
        self.shared = address.drivername in postgres.NAMES
        """Whether other machines may use it too."""
        # A password may be in the query as well.
        self.name = sa.URL.create(address.get_backend_name(), None, None, address.host, address.port, address.database)
        if self.shared:
            self._engine = postgres.create_engine(address)
        else:
            self._engine = sa.create_engine(address)
            sa.event.listen(self._engine, "connect", _tune_sqlite)
        # Also at exit: closing folds SQLite's log into the file, so that a copy of the file alone is whole.
        weakref.finalize(self, self._engine.dispose)
        self._open = threading.local()
        # SQLite does not wait for a busy database while it switches to WAL.
        with file_lock(state / "schema.lock", wait=True):
            self._upgrade()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        joined = getattr(self._open, "transaction", None)
        try:
            with nullcontext(joined) if joined else self._engine.connect() as connection:
                yield connection
        except DBAPIError as error:
            cause = str(error.orig).strip().partition("\n")[0].rstrip(".")
            raise StoreUnavailable(
                f"the database at {self.name} failed: {cause}.\n"
                "Nothing that was stored is lost. Check the disk or the server, then try again."
            ) from None

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A transaction, which all of this thread's reads and writes join. Never await inside it."""
        if joined := getattr(self._open, "transaction", None):
            yield joined
            return
        with self.reading() as connection, connection.begin():
            if not self.shared:
                # A read that later became a write would fail at once. This waits for the lock instead.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            self._open.transaction = connection
            try:
                yield connection
            finally:
                self._open.transaction = None

    def rows(self, query: sa.Executable) -> Sequence[sa.Row[*tuple[Any, ...]]]:
        with self.reading() as connection:
            return connection.execute(query).all()

    def scalar(self, query: sa.Executable) -> Any:
        with self.reading() as connection:
            return connection.scalar(query)

    def write(self, statement: sa.Executable) -> int:
        """Returns how many rows an update or a delete changed."""
        with self.writing() as connection:
            return connection.execute(statement).rowcount

    def now(self) -> sa.ColumnElement[float]:
        """Seconds since the epoch, on one clock for all machines."""
        return postgres.NOW if self.shared else sa.literal(time.time())

    def insert_if_new(self, table: sa.Table) -> sa.Insert:
        if not self.shared:
            return table.insert().prefix_with("OR IGNORE")
        from sqlalchemy.dialects.postgresql import insert

        return insert(table).on_conflict_do_nothing()

    def close(self) -> None:
        self._engine.dispose()

    def _upgrade(self) -> None:
        with self.reading() as connection:
            if _revision(connection) == REVISION:
                return
        with self.writing() as connection:
            if self.shared:
                connection.execute(postgres.LOCK_SCHEMA)
            # Another machine may have done the work meanwhile.
            if (revision := _revision(connection)) == REVISION:
                return
            if revision:
                migrate(connection)
                return
            # A new database skips Alembic, which is slow to load. A test checks that both give one schema.
            metadata.create_all(connection)
            _version.create(connection)
            connection.execute(_version.insert().values(version_num=REVISION))


def migrate(connection: sa.Connection) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "remit.store:migrations")
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise RemitError(f"a newer Remit wrote this database ({error}).\nUpgrade Remit to open it.") from None


def _revision(connection: sa.Connection) -> str | None:
    known = sa.inspect(connection).has_table(_version.name)
    return connection.scalar(sa.select(_version.c.version_num)) if known else None


def _address(url: str) -> sa.URL:
    with suppress(ArgumentError, ValueError):
        if (address := sa.make_url(url)).drivername in ("sqlite", *postgres.NAMES):
            return address
    raise RemitError(
        "`database_url` cannot be used: it must read postgresql://user@host:port/database.\n"
        "Fix it, or remove it from config.toml to use SQLite in the state folder."
    )


def _tune_sqlite(connection: Any, _record: object) -> None:
    connection.isolation_level = None
    for pragma in ("busy_timeout=30000", "journal_mode=WAL", "synchronous=NORMAL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")
