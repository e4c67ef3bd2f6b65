"""How the gate treated an Executor's work, read from its ticket's events."""

from typing import Self

from remit.domain import events
from remit.domain.conversation import Usage
from remit.domain.frozen import Frozen
from remit.domain.ticket import EXECUTOR, Ticket
from remit.store import Store

_KINDS = ("finished", "measured", "sent_back", "set_aside")


class GateRecord(Frozen):
    rounds: int
    """How often the Executor handed its work to the gate."""
    false_claims: int
    """How often the checks, a hook, the Manager or a reviewer then refused the work."""
    set_aside: tuple[str, ...]

    @classmethod
    def read(cls, store: Store, id: str) -> Self:
        refused: list[bool] = []
        set_aside: set[str] = set()
        for entry in store.history(id).of_kinds(_KINDS):
            match event := entry.event:
                case events.Finished() if event.agent == EXECUTOR:
                    refused.append(False)
                # A merge conflict is not the Executor's fault, and a question about old tests is for a person.
                case events.Measured() if refused and event.criterion.ok is False and event.name != "merged":
                    refused[-1] = True
                case events.SentBack() if refused and event.doubts:
                    refused[-1] = False
                case events.SetAside():
                    set_aside |= event.reasons.keys()
        return cls(rounds=len(refused), false_claims=sum(refused), set_aside=tuple(sorted(set_aside)))


def priced_usage(ticket: Ticket) -> Usage:
    """Returns the ticket's usage, with no cost if any agent is unpriced: a partial cost would look cheap."""
    is_priced = all(usage.cost_usd is not None for usage in ticket.usage_by_agent.values())
    return ticket.usage if is_priced else ticket.usage.model_copy(update={"cost_usd": None})
