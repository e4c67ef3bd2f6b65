"""Prices a call, by the user's own prices or else by the data that genai-prices ships."""

from contextlib import suppress
from typing import TYPE_CHECKING

import genai_prices

from remit.domain.conversation import Usage
from remit.models.endpoints import Endpoint

if TYPE_CHECKING:
    from pydantic_ai import RequestUsage

# More than any model takes in one call. A server's count is capped at it, so that sums stay storable.
_MAX_TOKENS = 100_000_000


class Pricing:
    def __init__(self, endpoint: Endpoint, *, is_reported: bool) -> None:
        """With `is_reported`, the provider says what each call cost."""
        self._endpoint = endpoint
        self.is_reported = is_reported
        self._price_list = _find_price_list(endpoint)
        self.is_known = bool(is_reported or endpoint.price or self._price_list)

    @property
    def context_window(self) -> int | None:
        if self._price_list is None:
            return None
        priced = genai_prices.calc_price(genai_prices.Usage(), self._endpoint.model, provider_id=self._price_list)
        return priced.model.context_window

    def usage(self, reported: "RequestUsage") -> Usage:
        total = _clamp(reported.input_tokens, _MAX_TOKENS)
        output = _clamp(reported.output_tokens, _MAX_TOKENS)
        read = _clamp(reported.cache_read_tokens, total)
        written = _clamp(reported.cache_write_tokens, total - read)
        cost = self._cost(total, output, read, written) if total or output else None
        if self.is_reported and not self._endpoint.price and reported.cost is not None:
            cost = max(0, float(reported.cost))
        return Usage(input_tokens=total, output_tokens=output, cached_tokens=read, cost_usd=cost)

    def estimate(self, input_tokens: int, output_tokens: int) -> Usage:
        cost = self._cost(input_tokens, output_tokens, 0, 0)
        return Usage(input_tokens=input_tokens, output_tokens=output_tokens, cost_usd=cost)

    def _cost(self, total: int, output: int, read: int, written: int) -> float | None:
        if price := self._endpoint.price:
            cached = price.input if price.cached is None else price.cached
            return ((total - read) * price.input + read * cached + output * price.output) / 1e6
        if self._price_list is None:
            return None
        counts = genai_prices.Usage(
            input_tokens=total, output_tokens=output, cache_read_tokens=read, cache_write_tokens=written
        )
        return float(genai_prices.calc_price(counts, self._endpoint.model, provider_id=self._price_list).total_price)


def _find_price_list(endpoint: Endpoint) -> str | None:
    """Returns the genai-prices provider that matches the address, else the provider's name, else the model."""
    if endpoint.preset and not endpoint.preset.priced:
        return None
    no_usage, model = genai_prices.Usage(), endpoint.model
    with suppress(LookupError):
        return genai_prices.calc_price(no_usage, model, provider_api_url=endpoint.base_url).provider.id
    for provider in (endpoint.provider, None):
        with suppress(LookupError):
            return genai_prices.calc_price(no_usage, model, provider_id=provider).provider.id
    return None


def _clamp(count: int, maximum: int) -> int:
    return max(0, min(int(count), maximum))
