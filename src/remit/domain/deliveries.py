"""The commits that a ticket has delivered, read from its history."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from remit.domain import events


@dataclass(frozen=True)
class Delivery:
    commit: str
    event: events.Delivered
    position: int
    """Its event's place in the history."""
    is_unmerged: bool
    merged_as: str | None = None
    """The commit that a forge made of it, such as a squash."""


def deliveries(history: Iterable[events.Event]) -> list[Delivery]:
    """The oldest first, without any that a follow-up replaced."""
    found: list[Delivery] = []
    for position, event in enumerate(history):
        match event:
            case events.Delivered(commit=str() as commit):
                found = _staying(found, on_top=event.on_top)
                found.append(Delivery(commit, event, position, is_unmerged=event.branch is not None))
            case events.Merged() | events.MarkedDone():
                merged_as = event.commit if isinstance(event, events.Merged) else None
                found = [
                    replace(delivery, is_unmerged=False, merged_as=merged_as) if delivery.is_unmerged else delivery
                    for delivery in found
                ]
    return found


def deliveries_beside(history: Iterable[events.Event], *, on_top: bool) -> list[Delivery]:
    """Those that stay if the work in hand is delivered too."""
    return _staying(deliveries(history), on_top=on_top)


def _staying(found: list[Delivery], *, on_top: bool) -> list[Delivery]:
    return found[:-1] if found and found[-1].is_unmerged and not on_top else found
