"""The `[slack]` table."""

from pydantic import Field

from remit.settings.table import Table


class Slack(Table):
    api_url: str = Field(default="https://slack.com/api", pattern=r"^https?://[\w.:/-]+$")
    token_env: str = "SLACK_BOT_TOKEN"
    signing_secret_env: str = "SLACK_SIGNING_SECRET"
    app_token_env: str = "SLACK_APP_TOKEN"
    socket_mode: bool = False
