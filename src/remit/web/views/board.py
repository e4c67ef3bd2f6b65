"""The board's data. It is filtered in memory, so that only the tickets on screen are read from the store."""

import threading
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from remit.domain import events
from remit.domain.board import Board
from remit.domain.conversation import ToolCall
from remit.domain.ticket import Card, Ticket
from remit.store import Store
from remit.store.board_cache import BoardCache

_PER_COLUMN = 20
COLUMNS = ("draft", "todo", "running", "waiting", "done", "failed")
_INBOX_SIZE, _WHOLE_INBOX_SIZE = 5, 200  # of each kind
_SEARCHED_LENGTH = 2_000  # characters of each of a ticket's requests
_SEARCHED_CHAT_LENGTH = 200_000  # of each turn of a chat, a specification or a panel's result


class Row(NamedTuple):
    card: Card
    title: str
    search_text: str
    on_board: bool
    origin: str
    plan: str | None
    is_assigned: bool
    """A person has it still to do."""
    dropped: bool


class Filter(NamedTuple):
    repo: str | None = None
    words: str = ""
    origin: str = ""
    status: str = ""
    plan: str = ""

    @property
    def is_active(self) -> bool:
        return bool(self.words or self.origin or self.status)

    def of(self, rows: Sequence[Row]) -> Sequence[Row]:
        if self.repo:
            rows = [row for row in rows if row.card.place[0] == self.repo]
        if self.plan:
            rows = [row for row in rows if row.plan == self.plan]
        if self.origin:
            rows = [row for row in rows if row.origin == self.origin]
        for word in self.words.casefold().split():
            rows = [row for row in rows if word in row.search_text]
        return rows


class Snapshot:
    """The board's rows by column. Built once for each change, and shared by all viewers."""

    def __init__(self, board: Board, rows: dict[str, Row]) -> None:
        self.board = board
        self.rows = rows
        self.critical = path if len(path := board.critical_path()) > 1 else []
        self.origins = sorted({row.origin for row in rows.values()})
        self.columns: dict[str, list[Row]] = defaultdict(list)
        for row in rows.values():
            status = "failed" if row.card.status == "stopped" else row.card.status
            self.columns[status if row.on_board else "off board"].append(row)
        self.columns["off board"].reverse()
        self.columns["running off board"] = [row for row in self.columns["off board"] if row.card.status == "running"]
        for name in ("draft", "todo"):
            self.columns[name].sort(key=lambda row: -row.card.priority)
        for name in ("done", "failed"):
            self.columns[name].sort(key=lambda row: -row.card.ended_at.timestamp() if row.card.ended_at else 0)
        # One that is tried again by itself may still need a person: to move their files, or to set a key.
        self.waiting = [row for row in rows.values() if row.card.status == "waiting" and not row.is_assigned]
        self.waiting.sort(key=lambda row: row.card.retry_at is not None)
        self.assigned = [row for row in rows.values() if row.is_assigned]
        self.assigned.sort(key=lambda row: (bool(board.blockers(row.card.id)), -row.card.priority))
        self.draft_counts = Counter(row.plan for row in self.columns["draft"] if row.plan in rows)

    def followers(self, id: str) -> list[str]:
        """The tickets that cannot start until this one is done."""
        rows = (self.rows[other] for other in self.board.dependants.get(id, ()))
        return [row.card.id for row in rows if not row.dropped and row.card.status not in ("running", "done")]


class Index:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._rows: dict[str, Row] = {}
        self._cache = BoardCache(store, self._add_row)
        self._lock = threading.Lock()
        self._snapshot = Snapshot(self._cache.board, {})
        self.now()

    def now(self) -> Snapshot:
        with self._lock:
            if self._cache.refresh():
                board = self._cache.board
                self._snapshot = Snapshot(board, {id: self._rows[id] for id in board.cards})
            return self._snapshot

    def _add_row(self, ticket: Ticket) -> None:
        search_text = f"{ticket.id} {ticket.title} {ticket.mandate.requester} {self._words_of(ticket)}".casefold()
        origin = ticket.mandate.origin.partition(" ")[0].partition(":")[0]
        self._rows[ticket.id] = Row(
            ticket.card,
            ticket.title,
            search_text,
            ticket.on_board,
            origin,
            ticket.order.plan,
            _is_assigned(ticket),
            ticket.dropped,
        )

    def _words_of(self, ticket: Ticket) -> str:
        texts = [ticket.order.request, ticket.report or ""]
        if not (ticket.heard or ticket.follow_ups) and ticket.on_board:
            return " ".join(text[:_SEARCHED_LENGTH] for text in texts)
        for entry in self._store.history(ticket.id).of_kinds(("heard", "followed_up", "delivered")):
            match entry.event:
                case events.Heard(text=text) | events.FollowedUp(text=text) | events.Delivered(report=str(text)):
                    texts.append(text)
        most = _SEARCHED_LENGTH if ticket.on_board else _SEARCHED_CHAT_LENGTH
        return " ".join(dict.fromkeys(word for text in texts for word in text[:most].split()))


def _is_assigned(ticket: Ticket) -> bool:
    """A ticket that was stopped before it ran is called off. One that an agent left to a person is not."""
    is_open = ticket.status in ("todo", "waiting") or (ticket.status in ("failed", "stopped") and ticket.attempt > 0)
    return bool(ticket.assignee) and is_open and not ticket.question


class Column:
    def __init__(
        self, store: Store, snapshot: Snapshot, name: str, wanted: Filter, skip: int = 0, most: int = _PER_COLUMN
    ) -> None:
        rows = wanted.of(snapshot.columns[name])
        self.name = name
        self.count = len(rows)
        self.tickets = _tickets(store, rows[skip : skip + most])


class Inbox:
    """What needs a person: waiting tickets, plans with their numbers of drafts, memories and people's tickets."""

    def __init__(self, store: Store, snapshot: Snapshot, repo: str | None, *, whole: bool = False) -> None:
        in_repo, most = Filter(repo), _WHOLE_INBOX_SIZE if whole else _INBOX_SIZE
        waiting, assigned = in_repo.of(snapshot.waiting), in_repo.of(snapshot.assigned)
        plans = in_repo.of([snapshot.rows[id] for id in reversed(snapshot.draft_counts) if id])
        memories = [memory for memory in store.memories.proposed() if not repo or memory.repo in (None, repo)]
        self.waiting = _tickets(store, waiting[:most])
        self.plans = [(row, snapshot.draft_counts[row.card.id]) for row in plans[:most]]
        self.memories = memories[:most]
        self.assigned = _tickets(store, assigned[:most])
        self.count = len(waiting) + len(plans) + len(memories) + len(assigned)
        self.left_out = self.count - len(self.waiting) - len(self.plans) - len(self.memories) - len(self.assigned)


def chat_turns(entries: Sequence[events.Entry]) -> list[events.Entry]:
    """A question to a chat that had stopped is stored both as heard and as a follow-up, and is shown once."""
    heard = {entry.seq for entry in entries if isinstance(entry.event, events.Heard)}
    return [
        entry
        for entry in entries
        if isinstance(entry.event, events.Opened | events.Heard | events.Delivered)
        or (isinstance(entry.event, events.FollowedUp) and entry.seq - 1 not in heard)
    ]


def doing(store: Store, id: str) -> tuple[str, ToolCall | None]:
    """Returns a running ticket's phase, and the last tool call made in that phase."""
    history = store.history(id)
    entered, started = history.last("entered"), history.last("tool_started")
    if not (entered and isinstance(entered.event, events.Entered)):
        return "preparing", None
    if started and started.seq > entered.seq and isinstance(started.event, events.ToolStarted):
        return entered.event.phase, started.event.call
    return entered.event.phase, None


def _tickets(store: Store, rows: Sequence[Row]) -> list[Ticket]:
    found = {ticket.id: ticket for ticket in store.tickets([row.card.id for row in rows])}
    return [found[row.card.id] for row in rows]
