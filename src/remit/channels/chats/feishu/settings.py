"""The `[feishu]` table."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from remit.settings.table import Table


def _address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must be an address such as https://open.feishu.cn or https://open.larksuite.com")
    return url.rstrip("/").removesuffix("/open-apis")


class Feishu(Table):
    api_url: Annotated[str, AfterValidator(_address)] = "https://open.feishu.cn"
    app_id: str = Field(min_length=1)
    app_secret_env: str = "FEISHU_APP_SECRET"
    encrypt_key_env: str = "FEISHU_ENCRYPT_KEY"
    verification_token_env: str = "FEISHU_VERIFICATION_TOKEN"
    bot_open_id: str | None = None
    """By default, looked up with Feishu's API."""
    long_connection: bool = False
