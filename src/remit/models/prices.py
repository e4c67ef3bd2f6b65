"""What a call cost: by the user's own prices, or else by the data that genai-prices ships."""

from contextlib import suppress

import genai_prices
from pydantic_ai import RequestUsage

from remit.domain.conversation import Usage
from remit.models.endpoints import Endpoint

# More than any model takes in one call. A server's count is held to it, so that sums stay storable.
MOST_TOKENS = 100_000_000


class Pricing:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._seller = _find_seller(endpoint)

    def usage(self, reported: RequestUsage) -> Usage:
        total = _within(reported.input_tokens, MOST_TOKENS)
        output = _within(reported.output_tokens, MOST_TOKENS)
        read = _within(reported.cache_read_tokens, total)
        written = _within(reported.cache_write_tokens, total - read)
        cost = self._cost(total, output, read, written) if total or output else None
        return Usage(input_tokens=total, output_tokens=output, cached_tokens=read, cost_usd=cost)

    def _cost(self, total: int, output: int, read: int, written: int) -> float | None:
        if price := self._endpoint.price:
            cached = price.input if price.cached is None else price.cached
            return ((total - read) * price.input + read * cached + output * price.output) / 1e6
        if self._seller is None:
            return None
        counts = RequestUsage(
            input_tokens=total, output_tokens=output, cache_read_tokens=read, cache_write_tokens=written
        )
        return float(genai_prices.calc_price(counts, self._endpoint.model, provider_id=self._seller).total_price)


def _find_seller(endpoint: Endpoint) -> str | None:
    """Whose price list applies: the address's, the provider's by name, or else the model's maker's."""
    if endpoint.provider == "ollama":
        return None
    nothing, model = RequestUsage(), endpoint.model
    with suppress(LookupError):
        return genai_prices.calc_price(nothing, model, provider_api_url=endpoint.base_url).provider.id
    for provider in (endpoint.provider, None):
        with suppress(LookupError):
            return genai_prices.calc_price(nothing, model, provider_id=provider).provider.id
    return None


def _within(count: int, most: int) -> int:
    return max(0, min(int(count), most))
