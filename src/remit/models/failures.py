"""Classifies a failed call: retry, shrink the request, wait, or fix a setting.

The wordings are not sorted by API, since a gateway passes on any provider's errors.
"""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from remit.models.endpoints import Endpoint
from remit.models.errors import ContextTooLong, ModelRefused, ModelUnavailable

# Beyond this many seconds the ticket waits, and its slot is free for other work.
LONGEST_WAIT = 120
LATEST_RESET = timedelta(days=31)

_TOO_LONG = re.compile(
    r"context[ _](length|window|size|limit)|maximum (model|prompt) length|max_model_len"
    r"|(prompt|input|request)( is|_)? ?too[ _](long|large)|input token count.*exceeds|range of input length"
    r"|exceeded model token limit|input tokens exceed|reduce the length of the (messages|prompt)"
)
_LIMIT = re.compile(
    r"(?:maximum (?:context|model|prompt) length (?:is|of)|tokens >|\d \+ \d+ >|tokens allowed|should be \[1,"
    r"|context (?:size|window|length)(?: of| is)?(?: only)?|n_ctx\W*|\(tpm\): limit|token limit:|limit of)"
    r" ?\(?(\d[\d,]{2,11})"
)
_USAGE_LIMIT = re.compile(
    r"insufficient[ _](quota|balance|credits)|credit balance|usage[ _]limit|spend(ing)?[ _]limit"
    r"|exceeded your current quota|arrearage"
)
_DAILY_QUOTA = re.compile("perday")
_RESET = re.compile(r"regain access on (\d{4}-\d\d-\d\d) at (\d\d:\d\d) utc")
_BAD_KEY = re.compile(r"api[ _-]?key")


@dataclass(eq=False)
class Failure(Exception):
    """One failed call, independent of any SDK. No field holds the key."""

    message: str
    status: int | None = None
    """None where no HTTP error came: a connection that failed, or a stream that broke."""
    details: str = ""
    """The rest of the provider's error, such as its code."""
    retry_after: float | None = None

    def __str__(self) -> str:
        return f"HTTP {self.status}: {self.message}" if self.status else self.message

    def find(self, wording: re.Pattern[str]) -> re.Match[str] | None:
        return wording.search(f"{self.message} {self.details}".lower())

    @property
    def transient(self) -> bool:
        return self.status is None or self.status in (408, 409, 425, 429) or self.status >= 500


def final_error(failure: Failure, endpoint: Endpoint) -> Exception | None:
    """Returns the error that ends the call, or None if a retry may help."""
    if failure.status == 413 or failure.find(_TOO_LONG):
        limit = failure.find(_LIMIT)
        return ContextTooLong(f"{endpoint.ref}: {failure}", int(limit[1].replace(",", "")) if limit else None)
    if failure.status == 429 and failure.find(_DAILY_QUOTA):  # Google names a delay of seconds for this one too.
        return unavailable(replace(failure, retry_after=None), f"{endpoint.ref} has used up today's quota")
    if failure.retry_after is None:
        if failure.status == 402 or failure.find(_USAGE_LIMIT):
            return unavailable(failure, f"{endpoint.ref} has reached a usage limit")
    elif failure.transient and failure.retry_after > LONGEST_WAIT:
        return unavailable(failure, f"{endpoint.ref} asks for a long wait")
    if failure.transient:
        return None
    return ModelRefused(f"{endpoint.ref} refused the request ({failure}).\n{_remedy(failure, endpoint)}")


def unavailable(failure: Failure, what: str) -> ModelUnavailable:
    retry_at = _reset_time(failure)
    when = f"after {retry_at:%Y-%m-%d %H:%M} UTC" if retry_at else "when the provider takes requests again"
    return ModelUnavailable(f"{what} ({failure}).\nResume {when}.", retry_at)


def _reset_time(failure: Failure) -> datetime | None:
    if failure.retry_after is not None:
        return datetime.now(UTC) + timedelta(seconds=min(failure.retry_after, LATEST_RESET.total_seconds()))
    try:
        reset = failure.find(_RESET)
        return datetime.fromisoformat(f"{reset[1]}T{reset[2]}Z") if reset else None
    except ValueError:
        return None


def _remedy(failure: Failure, endpoint: Endpoint) -> str:
    table, setting = f"providers.{endpoint.provider}", endpoint.setting
    # Google answers a wrong key with 400.
    if failure.status in (401, 403) or failure.find(_BAD_KEY):
        if endpoint.key_variable:
            return f"Check the key in {endpoint.key_variable}, or name another variable in {table}.api_key_env."
        return f"No key was sent. Export one, and name its variable in {table}.api_key_env."
    if failure.find(re.compile("effort|thinking")):
        return f"Check that the model ({setting}) takes the level set under [effort]."
    return (
        f"Check the model's name ({setting}), {table}.base_url ({endpoint.base_url}) and {table}.api ({endpoint.api})."
    )
