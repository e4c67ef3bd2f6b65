"""Holds a panel's members to its token budget."""

import asyncio
from dataclasses import dataclass, field

from remit.agents.caller import Caller
from remit.agents.tokens import message_tokens, tokens_in
from remit.domain import events
from remit.domain.conversation import Reply, Request
from remit.domain.errors import GaveUp
from remit.models import Model
from remit.models.stream_listener import STREAM_LISTENER


class OverBudget(GaveUp):
    pass


@dataclass(frozen=True, kw_only=True)
class BudgetedCaller(Caller):
    prefix: str
    """What the names of this panel's agents start with."""
    tokens: int
    _in_flight: dict[str, int] = field(default_factory=dict)

    @property
    def spent(self) -> int:
        usage = self.journal.ticket.usage_by_agent
        return sum(used.tokens for name, used in usage.items() if name.startswith(self.prefix))

    async def reply(self, agent: str, model: Model, request: Request) -> Reply:
        size = tokens_in(request.system) + sum(map(message_tokens, request.messages))
        if self.spent + sum(self._in_flight.values()) + size > self.tokens:
            raise OverBudget(f"the budget of {self.tokens:,} tokens was reached")
        self._in_flight[agent] = size
        if listener := STREAM_LISTENER.get():
            listener.price = None
        try:
            return await super().reply(agent, model, request)
        except asyncio.CancelledError:
            # A reply that is cut off is still paid for, and the provider never says how much.
            if listener and listener.price:
                estimate = Reply(model=model.ref, usage=listener.price(size, tokens_in(listener.text())))
                self.journal.record(events.Replied(agent=f"{agent}-cut", reply=estimate))
            raise
        finally:
            del self._in_flight[agent]
