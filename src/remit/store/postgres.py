"""Connection settings and SQL that are specific to PostgreSQL."""

from typing import Any

import sqlalchemy as sa

from remit.domain.errors import RemitError
from remit.domain.wording import to_install

NAMES = ("postgres", "postgresql", "postgresql+psycopg")
NOW = sa.cast(sa.extract("epoch", sa.func.clock_timestamp()), sa.Float)
LOCK_SCHEMA = sa.select(sa.func.pg_advisory_xact_lock(int.from_bytes(b"remit")))

# Left to itself, TCP takes a quarter of an hour to give up on a server. The address may override these.
_CONNECTION = {
    "connect_timeout": "5",
    "tcp_user_timeout": "10000",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "client_encoding": "utf8",
    "application_name": "remit",
}


def create_engine(address: sa.URL) -> sa.Engine:
    if "@" in f"{address.host}{address.database}":
        # The driver's errors would show the rest of the password as the host.
        raise RemitError("`database_url` has an @ in its password.\nWrite it as %40, or use PGPASSWORD.")
    address = address.set(drivername="postgresql+psycopg", query={**_CONNECTION, **address.query})
    try:
        engine = sa.create_engine(address, pool_pre_ping=True, max_overflow=-1)
    except ImportError:
        raise RemitError(
            f"`database_url` names PostgreSQL, and its driver is not installed.\n{to_install('postgres')}"
        ) from None
    sa.event.listen(engine, "connect", _tune)
    return engine


def _tune(connection: Any, _record: object) -> None:
    # A worker that freezes while it writes must not keep its ticket from the one that takes over.
    connection.execute("SET idle_in_transaction_session_timeout = '15s'")
    connection.commit()
