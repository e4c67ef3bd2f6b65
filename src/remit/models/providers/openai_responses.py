"""OpenAI's Responses API, with nothing stored on the server."""

from httpx2 import AsyncClient
from pydantic_ai.models.openai import OpenAIResponsesModel, OpenAIResponsesModelSettings
from pydantic_ai.profiles.openai import OpenAIModelProfile

from remit.models.endpoints import Endpoint
from remit.models.providers.base import Adapter, profile_for, settings_for
from remit.models.providers.openai_chat import provider_for
from remit.settings.user import Effort

# These refuse a request for encrypted reasoning. Any other name may be a newer model that needs it.
_WITHOUT_REASONING = ("gpt-3", "gpt-4", "chatgpt-", "ft:gpt-4")


def connect(endpoint: Endpoint, effort: Effort | None, transport: AsyncClient) -> OpenAIResponsesModel:
    reasons = not endpoint.model.startswith(_WITHOUT_REASONING)
    profile = OpenAIModelProfile(openai_supports_encrypted_reasoning_content=reasons)
    settings = OpenAIResponsesModelSettings(openai_store=False, openai_send_reasoning_ids=True)
    return OpenAIResponsesModel(
        endpoint.model,
        provider=provider_for(endpoint, transport),
        profile=profile_for(effort, profile),
        settings=settings_for(effort, settings),
    )


# `phase` belongs to OpenAI's messages, and `raw_content` is an open model's reasoning.
ADAPTER = Adapter(
    connect, has_error_flag=False, kept_details=("phase", "raw_content"), cache_key_setting="openai_prompt_cache_key"
)
