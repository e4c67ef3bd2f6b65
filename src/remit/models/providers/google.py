"""Google's Gemini API."""

from google.genai import Client
from google.genai.types import HttpOptions, HttpRetryOptions
from httpx2 import AsyncClient
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.providers.google import GoogleProvider

from remit.models.endpoints import Endpoint
from remit.models.providers.base import NO_KEY, Adapter, profile_for, settings_for
from remit.models.transport import no_certificates
from remit.settings.user import Effort


def connect(endpoint: Endpoint, effort: Effort | None, transport: AsyncClient) -> GoogleModel:
    options = http_options(transport, endpoint.base_url.removesuffix("/v1beta"), "v1beta")
    provider = GoogleProvider(client=Client(vertexai=False, api_key=NO_KEY, http_options=options))
    return GoogleModel(
        endpoint.model, provider=provider, profile=profile_for(effort, {}), settings=settings_for(effort, {})
    )


def http_options(transport: AsyncClient, base_url: str | None, version: str) -> HttpOptions:
    return HttpOptions(
        base_url=base_url,
        api_version=version,
        httpx_async_client=transport,
        # The SDK sets up clients of its own as well, which are never used.
        client_args={"verify": no_certificates()},
        async_client_args={"verify": no_certificates(), "ssl": no_certificates()},
        retry_options=HttpRetryOptions(attempts=1),
    )


ADAPTER = Adapter(
    connect,
    "x-goog-api-key",
    key_prefix="",
    kept_details=("thought_signature",),
    malformed_call_reason="MALFORMED_FUNCTION_CALL",
)
