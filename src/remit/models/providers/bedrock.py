"""Amazon Bedrock's Converse API, with prompt caching. Its SDK makes its own connections."""

import os

import boto3
from botocore import UNSIGNED
from botocore.awsrequest import AWSPreparedRequest
from botocore.config import Config
from botocore.exceptions import BotoCoreError
from httpx2 import AsyncClient
from pydantic_ai.models.bedrock import BedrockConverseModel, BedrockModelSettings
from pydantic_ai.providers.bedrock import BedrockProvider

from remit.models.endpoints import Endpoint
from remit.models.errors import ModelRefused
from remit.models.providers.base import Adapter, claude_output_limit, profile_for, settings_for
from remit.settings.user import Effort


def connect(endpoint: Endpoint, effort: Effort | None, transport: AsyncClient) -> BedrockConverseModel:
    config = Config(
        signature_version=UNSIGNED if endpoint.key else None,
        retries={"total_max_attempts": 1},
        connect_timeout=transport.timeout.connect,
        read_timeout=transport.timeout.read,
        max_pool_connections=100,
    )
    region = endpoint.entry.region or os.environ.get("AWS_REGION")  # Of the SDKs, only Python's ignores this name.
    try:
        session = boto3.Session(profile_name=endpoint.entry.profile, region_name=region)
        client = session.client("bedrock-runtime", endpoint_url=endpoint.base_url or None, config=config)
        if not (endpoint.key or session.get_credentials()):
            raise ModelRefused(
                f"{endpoint.ref} needs AWS credentials, and none were found.\n"
                "Set AWS_PROFILE, or export an API key in AWS_BEARER_TOKEN_BEDROCK."
            )
    except BotoCoreError as error:
        raise ModelRefused(
            f"{endpoint.ref} cannot be set up: {error}\nCheck AWS_REGION and AWS_PROFILE, "
            f"or `region` and `profile` under [providers.{endpoint.provider}]."
        ) from None

    def add_key(request: AWSPreparedRequest, **_: object) -> None:
        request.headers["Authorization"] = f"Bearer {endpoint.key}"

    if endpoint.key:
        client.meta.events.register("before-send", add_key)
    # The library leaves these out for a model that has no cache.
    settings = BedrockModelSettings(
        bedrock_cache_instructions=True, bedrock_cache_tool_definitions=True, bedrock_cache_messages=True
    )
    if "anthropic." in endpoint.model:  # Bedrock's own default is too small for a long file.
        settings["max_tokens"] = claude_output_limit(effort)
    return BedrockConverseModel(
        endpoint.model,
        provider=BedrockProvider(bedrock_client=client),
        profile=profile_for(effort, {}),
        settings=settings_for(effort, settings),
    )


ADAPTER = Adapter(connect)
