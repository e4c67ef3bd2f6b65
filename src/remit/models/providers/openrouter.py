"""OpenRouter: OpenAI's chat API, with each maker's reasoning and cache marks, and the cost of each call."""

from httpx2 import AsyncClient
from openai import AsyncOpenAI
from pydantic_ai.models.openrouter import OpenRouterModel, OpenRouterModelSettings
from pydantic_ai.providers.openrouter import OpenRouterProvider

from remit.models.endpoints import Endpoint
from remit.models.providers.base import NO_KEY, Adapter, profile_for, settings_for
from remit.settings.user import Effort


def connect(endpoint: Endpoint, effort: Effort | None, transport: AsyncClient) -> OpenRouterModel:
    client = AsyncOpenAI(base_url=endpoint.base_url, api_key=NO_KEY, http_client=transport, max_retries=0)
    settings = OpenRouterModelSettings(
        openrouter_cache_instructions=True,
        openrouter_cache_messages=True,
        # For a small model it would otherwise drop the middle of a long prompt, and say nothing.
        openrouter_transforms=[],
    )
    return OpenRouterModel(
        endpoint.model,
        provider=OpenRouterProvider(openai_client=client),
        profile=profile_for(effort, {}),
        settings=settings_for(effort, settings),
    )


ADAPTER = Adapter(
    connect,
    has_error_flag=False,
    images_in_results=False,
    takes_unsigned_reasoning=True,
    kept_details=("type", "format", "index"),  # Of each item of `reasoning_details`.
    reports_cost=True,
)
