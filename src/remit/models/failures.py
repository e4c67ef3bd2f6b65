"""Classifies a failed call: retry, shrink the request, wait, or fix a setting.

The wordings are not sorted by API, since a gateway passes on any provider's errors.
"""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from remit.models.endpoints import Endpoint
from remit.models.errors import ContextTooLong, ModelRefused, ModelUnavailable
from remit.models.providers import CLOUD_APIS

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
_DURATION = re.compile(r"(\d{1,9}(?:\.\d+)?) ?(ms|s|m|h)")
_TRY_AGAIN = re.compile(rf"(?:try again in|retry after) ((?:{_DURATION.pattern})+)")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_BAD_KEY = re.compile(r"api[ _-]?key")
_FLAGGED = re.compile(r"flagged_input|content_filter")
_NO_TOOLS = re.compile(r"not support tools|support tool use")
_REPHRASE = "The same request would be declined again. Word it differently, or resume with another model."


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
        tokens = int(limit[1].replace(",", "")) if limit else None
        return ContextTooLong(f"{endpoint.ref}: {failure}", tokens, _more_room(endpoint))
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


def prompt_cut(endpoint: Endpoint, tokens: int, limit: int) -> ContextTooLong:
    cause = f"{endpoint.ref}: the server cut the prompt, and read only {tokens:,} tokens of it."
    return ContextTooLong(cause, limit, _more_room(endpoint))


def declined(endpoint: Endpoint, explanation: str) -> ModelRefused:
    return ModelRefused(f"{endpoint.ref} declined to answer ({explanation or 'no reason was given'}).\n{_REPHRASE}")


def wait_named_in(text: str) -> float | None:
    """A stream has begun with status 200, so an error inside it can give its delay only in words."""
    found = _TRY_AGAIN.search(text.lower())
    return sum(float(number) * _SECONDS[unit] for number, unit in _DURATION.findall(found[1])) if found else None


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


def _more_room(endpoint: Endpoint) -> str:
    if endpoint.is_hosted or endpoint.api != "openai-chat":
        return ""
    return (
        "Give the server a larger context: OLLAMA_CONTEXT_LENGTH for Ollama, --ctx-size for llama.cpp. "
        "Set `limits.context_tokens` to the same number, then resume."
    )


def _remedy(failure: Failure, endpoint: Endpoint) -> str:
    table, setting = f"providers.{endpoint.provider}", endpoint.setting
    if failure.find(_FLAGGED):
        return _REPHRASE
    if endpoint.api in CLOUD_APIS and not endpoint.key:
        return f"Check the model's name ({setting}), the region, and that the account is signed in and may use it."
    if failure.find(_NO_TOOLS):
        return f"Remit needs a model that can call tools. Choose another ({setting})."
    # Google answers a wrong key with 400.
    if failure.status in (401, 403) or failure.find(_BAD_KEY):
        if endpoint.key_variable:
            return f"Check the key in {endpoint.key_variable}, or name another variable in {table}.api_key_env."
        return f"No key was sent. Export one, and name its variable in {table}.api_key_env."
    if failure.find(re.compile("effort|thinking")):
        return f"Check that the model ({setting}) takes the level set under [effort]."
    return f"Check the model's name ({setting}), {table}.base_url ({endpoint.place}) and {table}.api ({endpoint.api})."
