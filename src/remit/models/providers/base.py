"""What each API's file provides, and the pydantic-ai options that all of them share."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from httpx2 import AsyncClient, Response
from pydantic_ai import ModelProfile, ModelSettings
from pydantic_ai.models import Model

from remit.models.endpoints import Endpoint
from remit.settings.user import Effort

# Each SDK gets this in place of a key, so that none falls back to its own variable. `Transport` sends the real one.
NO_KEY = "unused"

# By default pydantic-ai rewrites tool schemas, adds to the system prompt, and puts invisible characters
# into text like <|im_end|>. A model would copy those into its edits.
_NO_REWRITING = ModelProfile(
    json_schema_transformer=None, default_framing_announcement="never", may_tokenize_special_tokens_in_content=False
)


@dataclass(frozen=True)
class Adapter:
    """How to connect to one API, and how it differs from the others."""

    connect: Callable[[Endpoint, Effort | None, AsyncClient], Model]
    """Builds the model on the given HTTP client, with the SDK's own retries off."""
    key_header: str = "authorization"
    key_prefix: str = "Bearer "
    signs_requests: bool = False
    """Whether the SDK adds credentials of its own, from the cloud's usual places."""
    protocol_headers: tuple[str, ...] = ()
    """The SDK's headers that even a third party's server needs."""
    has_error_flag: bool = True
    """Whether a tool result can be marked as failed. If not, pydantic-ai would wrap its text in JSON."""
    images_in_results: bool = True
    takes_unsigned_reasoning: bool = False
    kept_details: tuple[str, ...] = ()
    """The keys of a part's `provider_details` to store and send back."""
    malformed_call_reason: str | None = None
    """The finish reason with which the server withholds a call that it cannot parse."""
    cache_key_setting: str | None = None
    """The setting that names a conversation, so that its requests reach the same cache."""
    reports_cost: bool = False
    repair_response: Callable[[Response], Awaitable[Response]] | None = None
    """Rewrites a successful HTTP response before the SDK reads it."""


def profile_for(effort: Effort | None, overrides: ModelProfile) -> ModelProfile:
    # An effort in the settings means that the model reasons, even if pydantic-ai does not know the model.
    reasoning = ModelProfile() if effort in (None, "none") else ModelProfile(supports_thinking=True)
    return _NO_REWRITING | reasoning | overrides


def settings_for(effort: Effort | None, settings: ModelSettings) -> ModelSettings:
    return settings | ModelSettings(thinking=False if effort == "none" else effort) if effort else settings


def claude_output_limit(effort: Effort | None) -> int:
    """Thinking counts against it."""
    return 64_000 if effort in ("high", "xhigh") else 32_000
