"""The limits that end a run."""

from remit.display.numbers import dollars
from remit.domain.errors import RemitError
from remit.settings.user import Limits
from remit.store import Journal


class GaveUp(RemitError):
    """An agent cannot go on. Its work is kept."""


class LimitReached(GaveUp):
    def __init__(self, what: str, setting: str) -> None:
        super().__init__(f"{what}.\nTo go on, raise `limits.{setting}` in config.toml, then resume.")


def check_cost_limit(journal: Journal, limits: Limits) -> None:
    spent = journal.ticket.usage.cost_usd or 0
    if (limit := journal.ticket.mandate.cost_usd) and spent >= limit:
        raise GaveUp(f"its rule's cost limit of ${limit:g} was reached ({dollars(spent)} spent).")
    if spent >= limits.cost_usd:
        raise LimitReached(f"the cost limit of ${limits.cost_usd:g} was reached ({dollars(spent)} spent)", "cost_usd")
