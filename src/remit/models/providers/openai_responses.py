"""OpenAI's Responses API, with nothing stored on the server."""

from pydantic_ai.models.openai import OpenAIResponsesModel, OpenAIResponsesModelSettings
from pydantic_ai.profiles.openai import OpenAIModelProfile

from remit.models.endpoints import Endpoint
from remit.models.providers import profile_for, settings_for
from remit.models.providers.openai_chat import provider_for
from remit.models.transport import Transport
from remit.settings.user import Effort

# These refuse a request for encrypted reasoning. Any other name may be a newer model that needs it.
_WITHOUT_REASONING = ("gpt-3", "gpt-4", "chatgpt-", "ft:gpt-4")


def connect(endpoint: Endpoint, effort: Effort | None, transport: Transport) -> OpenAIResponsesModel:
    reasons = not endpoint.model.startswith(_WITHOUT_REASONING)
    profile = OpenAIModelProfile(openai_supports_encrypted_reasoning_content=reasons)
    settings = OpenAIResponsesModelSettings(openai_store=False, openai_send_reasoning_ids=True)
    return OpenAIResponsesModel(
        endpoint.model,
        provider=provider_for(endpoint, transport),
        profile=profile_for(effort, profile),
        settings=settings_for(effort, settings),
    )
