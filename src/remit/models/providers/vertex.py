"""Gemini on Vertex AI."""

from dataclasses import replace

from google.genai import Client
from httpx2 import AsyncClient
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.providers.google_cloud import GoogleCloudProvider

from remit.models.endpoints import Endpoint
from remit.models.providers import google
from remit.models.providers.base import profile_for, settings_for
from remit.models.providers.google_cloud import HEADERS, account_for
from remit.settings.user import Effort


def connect(endpoint: Endpoint, effort: Effort | None, transport: AsyncClient) -> GoogleModel:
    credentials, project, region = account_for(endpoint)
    options = google.http_options(transport, endpoint.base_url.removesuffix("/v1") or None, "v1")
    client = Client(vertexai=True, credentials=credentials, project=project, location=region, http_options=options)
    return GoogleModel(
        endpoint.model,
        provider=GoogleCloudProvider(client=client),
        profile=profile_for(effort, {}),
        settings=settings_for(effort, {}),
    )


ADAPTER = replace(
    google.ADAPTER,
    connect=connect,
    key_header="authorization",
    key_prefix="Bearer ",
    signs_requests=True,
    protocol_headers=HEADERS,
)
