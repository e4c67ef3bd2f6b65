"""Number formats."""

from typing import TYPE_CHECKING

from remit.display.translation import ENGLISH, Translator

if TYPE_CHECKING:  # `remit --help` imports this module, and must not load pydantic.
    from remit.domain.conversation import Usage


def percent(share: float) -> str:
    return f"{share:.0%}"


def compact(count: float) -> str:
    """Formats a count as 950, 6.1k, 61k or 1.2M."""
    if count >= 999_500:
        return f"{count / 1e6:.1f}M"
    return f"{count / 1e3:.{1 if count < 9_950 else 0}f}k" if count >= 1_000 else f"{count:.0f}"


def dollars(amount: float) -> str:
    """Formats a small amount with extra digits, so that it does not read as zero."""
    digits = 4 if 0 < amount < 0.01 else 3 if 0 < amount < 0.1 else 2
    return f"${amount:.{digits}f}"


def duration(seconds: float, _: Translator = ENGLISH) -> str:
    """Formats a time as 3.8s, 42s, 4m 12s or 1h 5m."""
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return _("%(hours)sh %(minutes)sm", hours=minutes // 60, minutes=minutes % 60)
    if minutes:
        return _("%(minutes)sm %(seconds)ss", minutes=minutes, seconds=rest)
    rounded = f"{round(seconds, 1):g}" if seconds < 10 else rest
    return _("%(seconds)ss", seconds=rounded)


def spending(usage: "Usage", _: Translator = ENGLISH) -> str:
    """Formats the tokens used, and their cost where it is known."""
    tokens = _("%(count)s tokens", count=compact(usage.tokens))
    return tokens if usage.cost_usd is None else f"{tokens} · {dollars(usage.cost_usd)}"
