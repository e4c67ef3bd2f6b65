"""The Planner's tickets, and the host's audit of them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from itertools import combinations

from remit.domain.board import find_cycle
from remit.domain.frozen import Frozen
from remit.domain.mandate import Mandate
from remit.domain.scope import clean_glob, may_overlap, within
from remit.domain.wording import listed

MAX_TICKETS = 50
MAX_ITEMS = 50
"""The limit on each of a ticket's lists: paths, checks and acceptance criteria."""


class Planned(Frozen):
    key: str
    title: str
    description: str
    acceptance: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    review: str | None = None

    @property
    def globs(self) -> tuple[str, ...]:
        """Raises ValueError, unless the ticket has passed the audit."""
        return tuple(dict.fromkeys(map(clean_glob, self.paths)))


@dataclass(frozen=True)
class Overlap:
    """Two tickets that could run at the same time and may change the same file."""

    first: str
    second: str
    globs: tuple[str, ...]


@dataclass(frozen=True)
class Audit:
    faults: tuple[str, ...] = ()
    """With any of these, no draft is made."""
    overlaps: tuple[Overlap, ...] = ()


def audit(plan: Sequence[Planned], allowed: Mandate) -> Audit:
    """Checks a plan. `allowed` is the most that any ticket may do, and has the checks that all of them get."""
    if not plan:
        return Audit(("the plan has no tickets",))
    if len(plan) > MAX_TICKETS:
        return Audit((f"the plan has {len(plan)} tickets, and may have {MAX_TICKETS}",))
    faults = (
        *_graph_faults(plan),
        *(f"{ticket.key!r} {fault}" for ticket in plan for fault in _ticket_faults(ticket, allowed)),
    )
    if faults:
        return Audit(faults)
    after = {ticket.key: ticket.after for ticket in plan}
    globs = {ticket.key: ticket.globs for ticket in plan}
    return Audit(overlaps=tuple(overlaps(after, globs)))


def overlaps(after: Mapping[str, Sequence[str]], globs: Mapping[str, Sequence[str]]) -> Iterator[Overlap]:
    earlier: dict[str, set[str]] = {}
    for key in TopologicalSorter(after).static_order():
        earlier[key] = set(after[key]).union(*(earlier[blocker] for blocker in after[key]))
    for first, second in combinations(after, 2):
        if first in earlier[second] or second in earlier[first]:
            continue
        sides = ((globs[first], globs[second]), (globs[second], globs[first]))
        if shared := dict.fromkeys(glob for own, other in sides for glob in own if may_overlap([glob], other)):
            yield Overlap(first, second, tuple(shared))


def in_order(plan: Sequence[Planned]) -> list[Planned]:
    """Sorts each ticket after its blockers, and otherwise keeps the given order."""
    placed: dict[str, Planned] = {}
    for _ in plan:
        ticket = next(ticket for ticket in plan if ticket.key not in placed and placed.keys() >= set(ticket.after))
        placed[ticket.key] = ticket
    return list(placed.values())


def _graph_faults(plan: Sequence[Planned]) -> Iterator[str]:
    keys = Counter(ticket.key for ticket in plan)
    yield from (f"{count} tickets have the key {key!r}" for key, count in keys.items() if count > 1)
    for ticket in plan:
        if unknown := [repr(key) for key in ticket.after if key not in keys]:
            yield f"{ticket.key!r} comes after {listed(unknown)}, which the plan does not have"
    if cycle := find_cycle({ticket.key: ticket.after for ticket in plan}):
        yield f"there is a cycle: {' after '.join(map(repr, cycle))}"


def _ticket_faults(ticket: Planned, allowed: Mandate) -> Iterator[str]:
    for name in ("key", "title", "description", "paths"):
        if not getattr(ticket, name):
            yield f"has no {name}"
    if not ticket.checks and not any(
        not check.paths or may_overlap(check.paths, ticket.paths) for check in allowed.checks
    ):
        yield "has no check, and the repository has none for it"
    if any("\0" in command for command in ticket.checks):
        yield "has a check with a NUL character, which no shell can run"
    if max(map(len, (ticket.paths, ticket.checks, ticket.acceptance))) > MAX_ITEMS:
        yield f"has more than {MAX_ITEMS} paths, checks or acceptance criteria"
        return
    for path in ticket.paths:
        if fault := _path_fault(path, allowed):
            yield fault


def _path_fault(path: str, allowed: Mandate) -> str | None:
    try:
        glob = clean_glob(path)
    except ValueError as error:
        return f"has a bad path: {error}"
    if "{" in glob and "," in glob.partition("{")[2].partition("}")[0]:
        return f"has a bad path: braces are not expanded in {glob!r}. List each path"
    if not within(glob, allowed.paths, match_wildcards=True):
        return f"would change {glob}, which goes beyond the scope ({listed(allowed.paths)})"
    if within(glob.casefold(), map(str.casefold, allowed.deny), match_wildcards=True):
        return f"would change {glob}, which is denied"
    return None
