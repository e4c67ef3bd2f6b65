"""The schema at the newest migration."""

import sqlalchemy as sa

REVISION = "0006"

metadata = sa.MetaData()

tickets = sa.Table(
    "tickets",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("status", sa.String(16), nullable=False, index=True),
    sa.Column("last_seq", sa.Integer, nullable=False),
    # The ticket's current state as JSON, so that reading the board replays no events.
    sa.Column("state", sa.Text, nullable=False),
    # Rises when the ticket's card changes, and not at each step of its work.
    sa.Column("revision", sa.Integer, nullable=False, server_default="1", index=True),
    # Its worker's last heartbeat, in seconds since the epoch.
    sa.Column("heard_at", sa.Float),
    sqlite_autoincrement=True,
)

events = sa.Table(
    "events",
    metadata,
    sa.Column("ticket", sa.Integer, sa.ForeignKey("tickets.number"), primary_key=True),
    sa.Column("seq", sa.Integer, primary_key=True),
    sa.Column("at", sa.DateTime(timezone=True), nullable=False),
    sa.Column("kind", sa.String(32), nullable=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.Column("agent", sa.Text),
    sa.Index("events_by_kind", "ticket", "kind", "seq"),
    sa.Index("events_by_agent", "ticket", "agent", "seq"),
)

tokens = sa.Table(
    "tokens",
    metadata,
    sa.Column("digest", sa.String(64), primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("role", sa.String(16), nullable=False),
    sa.UniqueConstraint("name", name="tokens_once"),
)

memories = sa.Table(
    "memories",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("repo", sa.Text),
    sa.Column("status", sa.String(16), nullable=False),
    sa.Column("ticket", sa.String(16)),
    sqlite_autoincrement=True,
)

triggers = sa.Table(
    "triggers",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("source", sa.String(16), nullable=False),
    sa.Column("key", sa.Text, nullable=False),
    sa.Column("received_at", sa.DateTime(timezone=True), nullable=False),
    sa.Column("event", sa.Text, nullable=False),
    sa.Column("outcome", sa.Text, nullable=False),
    sa.Column("ticket", sa.String(16), index=True),
    sa.Column("tries", sa.Integer, nullable=False, server_default="0"),
    # When it is next to be decided. Null once it has been.
    sa.Column("due_at", sa.Float, index=True),
    sa.UniqueConstraint("source", "key", name="triggers_once"),
)

outbox = sa.Table(
    "outbox",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("key", sa.Text, nullable=False),
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.Column("tries", sa.Integer, nullable=False, server_default="0"),
    # When it is next to be sent. Null once it has been, or has been given up.
    sa.Column("due_at", sa.Float, index=True),
    sa.Column("error", sa.Text, nullable=False),
    sa.UniqueConstraint("key", name="outbox_once"),
)

cursors = sa.Table(
    "cursors",
    metadata,
    sa.Column("name", sa.String(16), primary_key=True),
    sa.Column("value", sa.Text, nullable=False),
)

known_failures = sa.Table(
    "known_failures",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("repo", sa.Text, nullable=False, index=True),
    sa.Column("test", sa.Text, nullable=False),
    sa.Column("granted_by", sa.Text, nullable=False),
)

# Only a shared database holds blobs and outputs. Their data is compressed.
blobs = sa.Table(
    "blobs",
    metadata,
    sa.Column("id", sa.String(64), primary_key=True),
    sa.Column("part", sa.Integer, primary_key=True),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

outputs = sa.Table(
    "outputs",
    metadata,
    sa.Column("ticket", sa.Integer, sa.ForeignKey("tickets.number"), primary_key=True),
    sa.Column("name", sa.String(64), primary_key=True),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

facts = sa.Table(
    "facts",
    metadata,
    sa.Column("name", sa.String(32), primary_key=True),
    sa.Column("value", sa.Text, nullable=False),
)
