"""The dependency graph, laid out in columns from left to right."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from graphlib import TopologicalSorter
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from remit.domain.board import Board
from remit.web.views.board import Filter, Row, Snapshot

_MAX_NODES = 150
_WIDTH, _HEIGHT, _COLUMN_STEP, _GAP, _MARGIN = 228, 52, 300, 16, 16
_LABEL_WIDTH = 29

Blockers = Mapping[str, list[str]]
Slot = tuple[str, int]
"""A ticket and a column: its own, or a later one that its edges pass through."""


class Node(NamedTuple):
    row: Row
    label: str
    x: int
    y: int
    critical: bool
    width: int = _WIDTH
    height: int = _HEIGHT


class Graph:
    """The unfinished tickets and their direct blockers."""

    def __init__(self, snapshot: Snapshot, wanted: Filter) -> None:
        rows = wanted.of(list(snapshot.rows.values()))
        unfinished = {row.card.id: row.card for row in rows if row.on_board and not row.card.finished}
        subgraph = {
            id: card._replace(after=tuple(filter(unfinished.__contains__, card.after)))
            for id, card in unfinished.items()
        }
        self.critical = path if len(path := Board(subgraph).critical_path()) > 1 else []
        linked = (other for id, card in unfinished.items() if card.after for other in (*card.after, id))
        candidates = list(dict.fromkeys((*self.critical, *linked, *unfinished)))
        shown = candidates[:_MAX_NODES]
        self.left_out = len(candidates) - len(shown)
        blockers = {id: [blocker for blocker in snapshot.board.cards[id].after if blocker in shown] for id in shown}

        columns = _columns(blockers)
        centres = _vertical_centres(blockers, columns, self.critical)
        self.nodes = [
            Node(row, _truncate(row.title), _left(column), centres[id, column] - _HEIGHT // 2, id in self.critical)
            for id, column in columns.items()
            for row in [snapshot.rows[id]]
        ]
        steps = set(pairwise(self.critical))
        self.edges = [
            (_edge_path(blocker, id, columns, centres), (blocker, id) in steps)
            for id in blockers
            for blocker in blockers[id]
        ]
        """SVG paths, and whether each is on the critical path."""
        self.width = max((node.x for node in self.nodes), default=0) + _WIDTH + _MARGIN
        self.height = max(centres.values(), default=0) + _HEIGHT // 2 + _MARGIN


def _columns(blockers: Blockers) -> dict[str, int]:
    """Puts each ticket right of its blockers. One with no blockers goes next to its first dependant."""
    columns: dict[str, int] = {}
    for id in TopologicalSorter(blockers).static_order():
        columns[id] = 1 + max((columns[blocker] for blocker in blockers[id]), default=-1)
    for id in (id for id in blockers if not blockers[id]):
        columns[id] = min((columns[other] for other in blockers if id in blockers[other]), default=1) - 1
    return columns


def _vertical_centres(blockers: Blockers, columns: Mapping[str, int], critical: Collection[str]) -> dict[Slot, int]:
    """Returns each slot's y. An edge gets a slot in each column that it crosses, so that it touches no ticket."""
    sources_by_column: dict[int, dict[str, list[str]]] = defaultdict(dict)
    for id, before in blockers.items():
        sources_by_column[columns[id]][id] = before
        for blocker in before:
            for column in range(columns[blocker] + 1, columns[id]):
                sources_by_column[column][blocker] = [blocker]
    centres: dict[Slot, int] = {}
    for column, slots in sorted(sources_by_column.items()):
        # The critical path runs along the top. The rest sit near what leads to them, so that few edges cross.
        source_y = {id: fmean([centres[source, column - 1] for source in slots[id]] or [1e6]) for id in slots}
        top = _MARGIN
        for id in sorted(slots, key=lambda id: (id not in critical or columns[id] != column, source_y[id])):
            height = _HEIGHT if columns[id] == column else 0
            centres[id, column] = top + height // 2
            top += height + _GAP
    return centres


def _edge_path(start: str, end: str, columns: Mapping[str, int], centres: Mapping[Slot, int]) -> str:
    last = columns[end]
    heights = [*(centres[start, column] for column in range(columns[start], last)), centres[end, last]]
    path = f"M{_left(columns[start]) + _WIDTH} {heights[0]}"
    for column, (before, after) in enumerate(pairwise(heights), columns[start] + 1):
        left, right = _left(column - 1) + _WIDTH, _left(column) - 12
        path += f"H{left}C{left + 34} {before} {right - 34} {after} {right} {after}"
    return path + "h9m-4 -4l4 4l-4 4"


def _left(column: int) -> int:
    return _MARGIN + column * _COLUMN_STEP


def _truncate(title: str) -> str:
    """Truncates a title, since SVG text neither wraps nor gets an ellipsis."""
    return title if cell_len(title) <= _LABEL_WIDTH else set_cell_size(title, _LABEL_WIDTH).rstrip() + "…"
