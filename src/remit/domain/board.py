"""Decides which tickets may run next, as a pure function of the board."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from remit.domain.scope import EVERYTHING, may_overlap
from remit.domain.ticket import Card


@dataclass(frozen=True)
class Board:
    cards: Mapping[str, Card]
    """By id, oldest first."""

    def blockers(self, id: str) -> list[str]:
        """Returns the unfinished tickets that this one comes after."""
        return [other for other in self.cards[id].after if not self.cards[other].finished]

    def ready(
        self, now: datetime, slots: int, *, starting: Collection[str] = (), dead: Collection[str] = ()
    ) -> list[str]:
        """Returns the tickets to start now, at most `slots` of them.

        `starting` were dispatched and may not show as running yet. `dead` show as running, but their worker is gone.
        """
        busy = [
            card
            for card in self.cards.values()
            if card.id in starting or (card.status == "running" and card.id not in dead)
        ]
        waiting = [
            card
            for card in self.cards.values()
            if card.id not in starting and (card.id in dead or self._is_due(card, now))
        ]
        # Work that has begun goes first; among equals, the ticket that holds up the longest chain.
        waiting.sort(key=lambda card: (card.id not in dead, -card.priority, -self._chain_lengths.get(card.id, 0)))
        chosen: list[str] = []
        for card in waiting:
            if len(chosen) >= slots:
                break
            if not any(_may_conflict(card, other) for other in busy):
                chosen.append(card.id)
                busy.append(card)
        return chosen

    def in_order(self, ids: Collection[str]) -> list[str]:
        """Returns these tickets in the order in which one slot would run them."""
        sorter = TopologicalSorter({id: [other for other in self.cards[id].after if other in ids] for id in ids})
        sorter.prepare()
        age = {id: at for at, id in enumerate(self.cards)}
        ready: list[str] = []
        order = []
        while sorter.is_active():
            ready += sorter.get_ready()
            ready.sort(key=lambda id: (-self.cards[id].priority, -self._chain_lengths.get(id, 0), age[id]))
            order.append(ready.pop(0))
            sorter.done(order[-1])
        return order

    def critical_path(self) -> list[str]:
        """The longest chain of unfinished tickets, first to last."""
        path: list[str] = []
        choices: Iterable[str] = self._chain_lengths
        while step := max(choices, key=self._chain_lengths.__getitem__, default=None):
            path.append(step)
            choices = self.dependants.get(step, ())
        return path

    @cached_property
    def dependants(self) -> Mapping[str, list[str]]:
        """For each ticket, the unfinished ones that it blocks."""
        blocked = defaultdict(list)
        for card in self.cards.values():
            if not card.finished:
                for blocker in self.blockers(card.id):
                    blocked[blocker].append(card.id)
        return blocked

    @cached_property
    def _chain_lengths(self) -> dict[str, int]:
        """For each unfinished ticket, the length of the longest chain that starts with it."""
        graph = {id: self.dependants.get(id, ()) for id, card in self.cards.items() if not card.finished}
        lengths = dict.fromkeys(graph, 0)
        for id in TopologicalSorter(graph).static_order():
            lengths[id] = 1 + max((lengths[other] for other in graph[id]), default=0)
        return lengths

    def _is_due(self, card: Card, now: datetime) -> bool:
        due = card.status == "todo" or (card.status == "waiting" and card.retry_at is not None and card.retry_at <= now)
        return due and card.daemon_may_run and not self.blockers(card.id)


def find_cycle(after: Mapping[str, Iterable[str]]) -> list[str] | None:
    """Returns names that wait for each other, with the first repeated at the end, or None."""
    try:
        TopologicalSorter(after).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return None


def _may_conflict(first: Card, second: Card) -> bool:
    """Whether both may write the same file. `**` says nothing about that, so it is left to the merge queue."""
    known = EVERYTHING not in (*first.paths, *second.paths)
    return known and first.place == second.place and may_overlap(first.paths, second.paths)
