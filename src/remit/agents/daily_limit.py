"""The limit on what the whole installation spends in a day."""

from datetime import UTC, datetime, time, timedelta

from remit.display.numbers import dollars
from remit.models import ModelUnavailable
from remit.settings.user import Limits
from remit.store import Store


def require_daily_budget(store: Store, limits: Limits) -> None:
    """Work waits, and goes on by itself on the next day."""
    if limits.daily_cost_usd and (spent := store.spending.today()) >= limits.daily_cost_usd:
        midnight = datetime.combine(datetime.now(UTC).date() + timedelta(days=1), time(), UTC)
        raise ModelUnavailable(
            f"the daily cost limit of ${limits.daily_cost_usd:g} was reached ({dollars(spent)} spent).\n"
            "It goes on at midnight UTC. To go on now, raise `limits.daily_cost_usd` in config.toml, then resume.",
            retry_at=midnight,
        )
