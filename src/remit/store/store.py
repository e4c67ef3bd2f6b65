"""Reads tickets, and appends to their histories."""

import re
import secrets
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

import sqlalchemy as sa

from remit.domain import transitions
from remit.domain.errors import RemitError
from remit.domain.events import AgentEvent, Entry, Event, Landing, Mandated, Opened
from remit.domain.ticket import Ticket
from remit.store import tables
from remit.store.blobs import Blobs
from remit.store.database import Database
from remit.store.history import History
from remit.store.liveness import Liveness
from remit.store.memories import Memories
from remit.store.outbox import Outbox
from remit.store.outputs import Outputs
from remit.store.spending import Spending
from remit.store.tokens import Tokens
from remit.store.triggers import Triggers

_tickets, _known = tables.tickets.c, tables.known_failures.c

# Built once: every step of every agent runs them.
_READ_TICKET = sa.select(_tickets.state, _tickets.last_seq).where(_tickets.number == sa.bindparam("which"))
_LOCK_TICKET = _READ_TICKET.with_for_update()
_WRITE_TICKET = tables.tickets.update().where(_tickets.number == sa.bindparam("which"))
_WRITE_TICKET_AND_REVISION = _WRITE_TICKET.values(revision=_tickets.revision + 1)
_ADD_EVENT = tables.events.insert()
_FINGERPRINT = sa.select(sa.func.count(), sa.func.sum(_tickets.revision))
_LOCK_BOARD = sa.select(_tickets.number).order_by(_tickets.number).limit(1).with_for_update()

_ID = re.compile(r"(?:T-?)?([0-9]{1,9})", re.IGNORECASE)


class Superseded(RemitError):
    """A later attempt holds the ticket, so this one may neither write nor land."""

    def __init__(self, id: str) -> None:
        super().__init__(f"{id} was taken over by another process.")


class PolicyChanged(RemitError):
    """The mandate changed under a running attempt. The next one starts with the new one, sandbox and all."""

    def __init__(self) -> None:
        super().__init__("the policy changed")


class NewRequest(Exception):
    """Something was added to the request, and the Executor has not read it. The work may not land before that."""


class Stopped(RemitError):
    """A person asked for the ticket to stop."""


class Store:
    def __init__(self, state: Path, url: str | None = None) -> None:
        self._database = Database(url, state)
        self.blobs = Blobs(state / "blobs", self._database if self._database.shared else None)
        self.liveness = Liveness(state)
        self.triggers = Triggers(self._database)
        self.outbox = Outbox(self._database)
        self.memories = Memories(self._database)
        self.spending = Spending(self._database)
        self.tokens = Tokens(self._database)

    def close(self) -> None:
        self._database.close()

    @property
    def shared(self) -> bool:
        """Whether workers with other state folders may use it too."""
        return self._database.shared

    @property
    def address(self) -> str:
        """The database's URL, without credentials."""
        return str(self._database.name)

    def board_id(self) -> str:
        """A random name, made once, that tells this board's tickets from any other's."""
        facts = tables.facts
        with self._database.writing() as connection:
            connection.execute(self._database.insert_if_new(facts), {"name": "board", "value": secrets.token_hex(6)})
            return str(connection.scalar(sa.select(facts.c.value).where(facts.c.name == "board")))

    def outputs(self, id: str) -> Outputs:
        return Outputs(self._database, _number(id))

    def transaction(self) -> AbstractContextManager[object]:
        """Stores everything written inside the block, or nothing. Never await inside it."""
        return self._database.writing()

    def open(self, opened: Opened) -> Ticket:
        return self.open_all(1, lambda ids: [opened])[0]

    def open_all(self, count: int, build: Callable[[Sequence[str]], Sequence[Opened]]) -> list[Ticket]:
        """Opens all or none. `build` gets their ids, so that they can refer to each other."""
        now = datetime.now(UTC)
        insert = tables.tickets.insert().values(status="draft", last_seq=0, state="").returning(_tickets.number)
        with self._database.writing() as connection:
            ids = [f"T-{connection.execute(insert).scalar_one()}" for _ in range(count)]
            tickets = []
            for id, opened in zip(ids, build(ids), strict=True):
                tickets.append(Ticket.open(id, opened, now))
                _write(connection, None, tickets[-1], [Entry(ticket=id, seq=1, at=now, event=opened)])
        return tickets

    def append(
        self, id: str, *events: Event, attempt: int | None = None, policy: str | None = None
    ) -> tuple[Ticket, list[Entry]]:
        """Adds all of the events or none. A run passes its `attempt` and `policy`, and is refused if outdated."""

        def if_current(ticket: Ticket) -> Sequence[Event]:
            if attempt is not None and attempt != ticket.attempt:
                raise Superseded(ticket.id)
            if ticket.stop_reason and any(isinstance(event, Landing) for event in events):
                raise Stopped(ticket.stop_reason)
            if ticket.unread_request and any(isinstance(event, Landing) for event in events):
                raise NewRequest
            outdated = policy not in (None, ticket.mandate.policy_version)
            if outdated and any(isinstance(event, Landing | Mandated) for event in events):
                raise PolicyChanged
            return events

        return self.change(id, if_current)

    def change(
        self, id: str, decide: Callable[[Ticket], Sequence[Event]], *, alone: bool = False
    ) -> tuple[Ticket, list[Entry]]:
        """Appends the events that `decide` returns for the current ticket, with no other write in between.

        Pass `alone` if the decision depends on other tickets too: only one such change runs at a time.
        """
        now = datetime.now(UTC)
        with self._database.writing() as connection:
            if alone:
                connection.execute(_LOCK_BOARD)
            before, last_seq = _read(connection, _LOCK_TICKET, id)
            ticket, entries = before, []
            for seq, event in enumerate(decide(ticket), last_seq + 1):
                ticket = transitions.apply(ticket, event, now)
                entries.append(Entry.model_construct(ticket=ticket.id, seq=seq, at=now, event=event))
            if entries:
                _write(connection, before, ticket, entries)
            if ticket.attempt != before.attempt:
                self.heartbeat(id)
            if ticket.latest.status == "done" and before.latest.status != "done":
                connection.execute(tables.outputs.delete().where(tables.outputs.c.ticket == _number(id)))
        return ticket, entries

    def ticket(self, id: str) -> Ticket:
        with self._database.reading() as connection:
            return _read(connection, _READ_TICKET, id)[0]

    def find(self, id: str) -> Ticket | None:
        return next(iter(self.tickets([id])), None) if _ID.fullmatch(id.strip()) else None

    def tickets(self, ids: Sequence[str] | None = None) -> list[Ticket]:
        """Oldest first. By default, all of them."""
        query = sa.select(_tickets.state).order_by(_tickets.number)
        numbers = sorted(map(_number, ids or ()))
        batches = [query.where(_tickets.number.in_(numbers[at : at + 500])) for at in range(0, len(numbers), 500)]
        with self._database.reading() as connection:
            states = (state for batch in ([query] if ids is None else batches) for state in connection.scalars(batch))
            return [Ticket.model_validate_json(state) for state in states]

    def unreferenced_blobs(self) -> set[str]:
        return self.blobs.unreferenced(self._database)

    def landed(self, commit: str) -> Ticket | None:
        """The ticket that made this commit."""
        named = _tickets.state.contains(f'"commit":"{commit}"', autoescape=True)
        with self._database.reading() as connection:
            states = connection.scalars(sa.select(_tickets.state).where(_tickets.status == "done", named)).all()
        return next((ticket for ticket in map(Ticket.model_validate_json, states) if ticket.commit == commit), None)

    def fingerprint(self) -> tuple[int, int]:
        """Changes whenever a ticket is added or a card changes."""
        [(count, total)] = self._database.rows(_FINGERPRINT)
        return count, total or 0

    def running_event_count(self) -> int:
        """Changes whenever a running ticket takes a step."""
        return self._database.scalar(sa.select(sa.func.sum(_tickets.last_seq)).where(_tickets.status == "running")) or 0

    def revisions(self) -> dict[str, int]:
        rows = self._database.rows(sa.select(_tickets.number, _tickets.revision))
        return {f"T-{number}": revision for number, revision in rows}

    def heartbeat(self, id: str) -> None:
        own = tables.tickets.update().where(_tickets.number == _number(id))
        self._database.write(own.values(heard_at=self._database.now()))

    def seconds_since_heartbeat(self, id: str) -> float:
        silence = self._database.now() - sa.func.coalesce(_tickets.heard_at, 0.0)
        return float(self._database.scalar(sa.select(silence).where(_tickets.number == _number(id))))

    def entries(self, id: str, after: int = 0) -> list[Entry]:
        return self.history(id).after(after)

    def history(self, id: str, until: int | None = None) -> History:
        return History(self._database, _number(id), until)

    def known_failures(self, repo: str) -> dict[str, str]:
        """Tests that may fail in this repository, each with who said so."""
        rows = self._database.rows(sa.select(_known.test, _known.granted_by).where(_known.repo == repo))
        return {row.test: row.granted_by for row in rows}

    def remember_failures(self, repo: str, tests: Iterable[str], by: str) -> None:
        if rows := [{"repo": repo, "test": test, "granted_by": by} for test in tests]:
            with self._database.writing() as connection:
                connection.execute(tables.known_failures.insert(), rows)


def _read(connection: sa.Connection, query: sa.Executable, id: str) -> tuple[Ticket, int]:
    row = connection.execute(query, {"which": _number(id)}).one_or_none()
    if row is None:
        raise RemitError(f"there is no ticket {id}.\nSee which there are with `remit list`.")
    return _parse_ticket(row.state), row.last_seq


@lru_cache(maxsize=64)
def _parse_ticket(state: str) -> Ticket:
    """Cached, because a ticket is read before each event and most events do not change it."""
    return Ticket.model_validate_json(state)


def _write(connection: sa.Connection, before: Ticket | None, ticket: Ticket, entries: list[Entry]) -> None:
    number = _number(ticket.id)
    state: dict[str, object] = {"last_seq": entries[-1].seq}
    if ticket is not before:
        state |= {"status": ticket.status, "state": ticket.model_dump_json()}
    card_changed = before and ticket is not before and ticket.card != before.card
    connection.execute(_WRITE_TICKET_AND_REVISION if card_changed else _WRITE_TICKET, {"which": number, **state})
    rows = [
        {
            "ticket": number,
            "seq": entry.seq,
            "at": entry.at,
            "kind": entry.event.kind,
            "agent": entry.event.agent if isinstance(entry.event, AgentEvent) else None,
            "body": entry.event.model_dump_json(),
        }
        for entry in entries
    ]
    connection.execute(_ADD_EVENT, rows)


def _number(id: str) -> int:
    if found := _ID.fullmatch(id.strip()):
        return int(found[1])
    raise RemitError(f"{id!r} is not a ticket's id, such as T-1.\nSee which there are with `remit list`.")
