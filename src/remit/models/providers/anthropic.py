"""Anthropic's Messages API, with prompt caching."""

from anthropic import AsyncAnthropic
from httpx2 import AsyncClient
from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
from pydantic_ai.profiles.anthropic import AnthropicModelProfile
from pydantic_ai.providers.anthropic import AnthropicProvider, AsyncAnthropicClient

from remit.models.endpoints import Endpoint
from remit.models.providers.base import NO_KEY, Adapter, claude_output_limit, profile_for, settings_for
from remit.settings.user import Effort


def connect(endpoint: Endpoint, effort: Effort | None, transport: AsyncClient) -> AnthropicModel:
    # The SDK adds /v1 itself, but users often write it, as other APIs' addresses need it.
    base_url = endpoint.base_url.removesuffix("/v1")
    client = AsyncAnthropic(base_url=base_url, api_key=NO_KEY, http_client=transport, max_retries=0)
    return model_on(client, endpoint, effort)


def model_on(client: AsyncAnthropicClient, endpoint: Endpoint, effort: Effort | None) -> AnthropicModel:
    settings = AnthropicModelSettings(
        max_tokens=claude_output_limit(effort),
        anthropic_cache_instructions=True,
        anthropic_cache_tool_definitions=True,
        anthropic_cache_messages=True,
    )
    # Folding makes old thinking blocks stale. UnsupportedFeatures drops them once; pydantic-ai would on every call.
    profile = AnthropicModelProfile(anthropic_binds_thinking_blocks=False)
    return AnthropicModel(
        endpoint.model,
        provider=AnthropicProvider(anthropic_client=client),
        profile=profile_for(effort, profile),
        settings=settings_for(effort, settings),
    )


ADAPTER = Adapter(connect, "x-api-key", key_prefix="", protocol_headers=("anthropic-beta", "anthropic-version"))
