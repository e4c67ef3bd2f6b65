"""95% intervals. Repeats of a task are not independent, so each function takes one value for each task."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev

from remit.domain.frozen import Frozen

_Z = 1.959964
# Student's t at 97.5%, from 1 degree of freedom.
_T = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228)


class Estimate(Frozen):
    value: float
    low: float | None = None
    high: float | None = None


def rate(shares: Sequence[float]) -> Estimate:
    """Wilson's score interval. With repeats it is conservative, as a share varies less than a yes or no."""
    share, spread = fmean(shares), _Z**2 / len(shares)
    centre = (share + spread / 2) / (1 + spread)
    half = math.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
    return Estimate(value=share, low=max(0, min(share, centre - half)), high=min(1, max(share, centre + half)))


def mean(amounts: Sequence[float]) -> Estimate:
    """Student's t interval, cut off at zero. A single task has no interval."""
    value = fmean(amounts)
    if len(amounts) < 2:
        return Estimate(value=value)
    half = _t(len(amounts) - 1) * stdev(amounts) / math.sqrt(len(amounts))
    return Estimate(value=value, low=max(0, value - half), high=value + half)


def sign_test(wins: int, losses: int) -> float:
    """Returns the exact two-sided p-value of this split of wins and losses."""
    tail = sum(math.comb(wins + losses, count) for count in range(min(wins, losses) + 1))
    return min(1.0, 2 * tail / (1 << (wins + losses)))


def _t(freedom: int) -> float:
    if freedom <= len(_T):
        return _T[freedom - 1]
    # Fisher's expansion, which from here on is within 0.003.
    return _Z + (_Z**3 + _Z) / (4 * freedom) + (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / (96 * freedom**2)
