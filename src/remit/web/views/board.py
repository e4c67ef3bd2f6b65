"""The board: filtered in memory, so that only the tickets on screen are read from the store."""

import threading
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from remit.domain import events
from remit.domain.board import Board
from remit.domain.conversation import ToolCall
from remit.domain.memory import Memory
from remit.domain.ticket import Card, Ticket
from remit.store import Store
from remit.store.board_cache import BoardCache

PAGE = 20
COLUMNS = ("draft", "todo", "running", "waiting", "done", "failed")
_INBOX = 5
_SEARCHED = 2_000  # characters of each request


class Row(NamedTuple):
    card: Card
    title: str
    words: str
    on_board: bool
    origin: str
    plan: str | None
    for_person: bool


class Filter(NamedTuple):
    repo: str | None = None
    words: str = ""
    origin: str = ""
    status: str = ""
    plan: str = ""

    @property
    def narrows(self) -> bool:
        return bool(self.words or self.origin or self.status)

    def of(self, rows: Sequence[Row]) -> Sequence[Row]:
        if self.repo:
            rows = [it for it in rows if it.card.place[0] == self.repo]
        if self.plan:
            rows = [it for it in rows if it.plan == self.plan]
        if self.origin:
            rows = [it for it in rows if it.origin == self.origin]
        for word in self.words.casefold().split():
            rows = [it for it in rows if word in it.words]
        return rows


class Snapshot:
    """Sorted once for each change to the board, whoever looks."""

    def __init__(self, board: Board, rows: dict[str, Row]) -> None:
        self.board = board
        self.rows = rows
        self.critical = path if len(path := board.critical_path()) > 1 else []
        self.origins = sorted({it.origin for it in rows.values()})
        self.columns: dict[str, list[Row]] = defaultdict(list)
        for row in rows.values():
            status = "failed" if row.card.status == "stopped" else row.card.status
            self.columns[status if row.on_board else "aside"].append(row)
        self.columns["aside"].reverse()
        self.columns["under way"] = [it for it in self.columns["aside"] if it.card.status == "running"]
        for name in ("draft", "todo"):
            self.columns[name].sort(key=lambda it: -it.card.priority)
        for name in ("done", "failed"):
            self.columns[name].sort(key=lambda it: -it.card.ended_at.timestamp() if it.card.ended_at else 0)
        self.stuck = [it for it in rows.values() if it.card.status == "waiting" and not it.card.retry_at]
        self.chores = [it for it in self.columns["todo"] if it.for_person and not board.blockers(it.card.id)]
        self.drafted = Counter(it.plan for it in self.columns["draft"] if it.plan in rows)


class Index:
    def __init__(self, store: Store) -> None:
        self._rows: dict[str, Row] = {}
        self._view = BoardCache(store, self._note)
        self._lock = threading.Lock()
        self._snapshot = Snapshot(self._view.board, {})
        self.now()

    def now(self) -> Snapshot:
        with self._lock:
            if self._view.refresh():
                board = self._view.board
                self._snapshot = Snapshot(board, {id: self._rows[id] for id in board.cards})
            return self._snapshot

    def _note(self, it: Ticket) -> None:
        words = f"{it.id} {it.title} {it.mandate.requester} {it.order.request[:_SEARCHED]}".casefold()
        origin = it.mandate.origin.partition(" ")[0].partition(":")[0]
        self._rows[it.id] = Row(it.card, it.title, words, it.on_board, origin, it.order.plan, bool(it.assignee))


@dataclass(frozen=True)
class Column:
    name: str
    count: int
    tickets: list[Ticket]


@dataclass(frozen=True)
class Inbox:
    waiting: list[Ticket]
    plans: list[tuple[Row, int]]
    """Each with its number of drafts."""
    memories: list[Memory]
    chores: list[Ticket]
    """People's own tickets that nothing blocks."""
    count: int

    @property
    def left_out(self) -> int:
        return self.count - len(self.waiting) - len(self.plans) - len(self.memories) - len(self.chores)


def column(store: Store, snapshot: Snapshot, name: str, wanted: Filter, skip: int = 0, most: int = PAGE) -> Column:
    rows = wanted.of(snapshot.columns[name])
    return Column(name, len(rows), _tickets(store, rows[skip : skip + most]))


def inbox(store: Store, snapshot: Snapshot, repo: str | None) -> Inbox:
    here = Filter(repo)
    stuck, chores = here.of(snapshot.stuck), here.of(snapshot.chores)
    planned = here.of([snapshot.rows[id] for id in reversed(snapshot.drafted) if id])
    plans = [(it, snapshot.drafted[it.card.id]) for it in planned]
    memories = [it for it in store.memories.proposed() if not repo or it.repo in (None, repo)]
    count = len(stuck) + len(plans) + len(memories) + len(chores)
    waiting, own = _tickets(store, stuck[:_INBOX]), _tickets(store, chores[:_INBOX])
    return Inbox(waiting, plans[:_INBOX], memories[:_INBOX], own, count)


def doing(store: Store, id: str) -> tuple[str, ToolCall | None]:
    """A running ticket's phase, and its Executor's or a sub-agent's last call."""
    history = store.history(id)
    entered, started = history.last("entered"), history.last("tool_started")
    if not (entered and isinstance(entered.event, events.Entered)):
        return "preparing", None
    if started and started.seq > entered.seq and isinstance(started.event, events.ToolStarted):
        return entered.event.phase, started.event.call
    return entered.event.phase, None


def _tickets(store: Store, rows: Sequence[Row]) -> list[Ticket]:
    found = {it.id: it for it in store.tickets([row.card.id for row in rows])}
    return [found[row.card.id] for row in rows]
