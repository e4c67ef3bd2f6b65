"""Claude on Vertex AI."""

from anthropic import AsyncAnthropicVertex
from httpx2 import AsyncClient
from pydantic_ai.models.anthropic import AnthropicModel

from remit.models.endpoints import Endpoint
from remit.models.providers import anthropic
from remit.models.providers.base import Adapter
from remit.models.providers.google_cloud import HEADERS, account_for
from remit.settings.user import Effort


def connect(endpoint: Endpoint, effort: Effort | None, transport: AsyncClient) -> AnthropicModel:
    credentials, project, region = account_for(endpoint)
    client = AsyncAnthropicVertex(
        base_url=f"{endpoint.base_url.removesuffix('/v1')}/v1" if endpoint.base_url else None,
        credentials=credentials,
        project_id=project,
        region=region,
        http_client=transport,
        max_retries=0,
    )
    return anthropic.model_on(client, endpoint, effort)


ADAPTER = Adapter(connect, signs_requests=True, protocol_headers=(*HEADERS, *anthropic.ADAPTER.protocol_headers))
