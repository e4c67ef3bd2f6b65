"""The checks that passed on a target's latest trees, which all tickets of one process share as their baselines."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from typing import NamedTuple

from remit.domain.check import Check
from remit.domain.proof import Cell

_TREES = 8


class Known(NamedTuple):
    ticket: str
    cell: Cell


class SharedBaselines:
    """Only passes are shared: a failure may be a flake, or have a cause that was mended since."""

    def __init__(self) -> None:
        self._by_tree: dict[str, dict[str, Known]] = {}
        self._running: dict[str, asyncio.Event] = {}

    def find(self, tree: str, checks: Sequence[Check], environment: str) -> dict[Check, Known] | None:
        known = self._by_tree.get(tree, {})
        found = {check: it for check in checks if (it := known.get(str(check))) and it.cell.environment == environment}
        return found if len(found) == len(checks) else None

    def add(self, ticket: str, cells: Iterable[Cell]) -> None:
        for cell in cells:
            if cell.passed:
                self._by_tree.setdefault(cell.tree, {})[cell.command] = Known(ticket, cell)
        while len(self._by_tree) > _TREES:
            del self._by_tree[next(iter(self._by_tree))]

    @asynccontextmanager
    async def running(self, tree: str) -> AsyncIterator[None]:
        """The first to enter goes ahead. The others wait for it, as they may then have nothing to run."""
        if ended := self._running.get(tree):
            await ended.wait()
            yield
            return
        self._running[tree] = asyncio.Event()
        try:
            yield
        finally:
            self._running.pop(tree).set()
