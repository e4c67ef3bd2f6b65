"""The list of channels. Each name is also a table in the settings, a rule's `source`, and the end of a webhook's path.

The classes are named and not imported, since a channel loads only when it is used, which keeps commands quick.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from pydantic import create_model

from remit.domain.trigger import Source
from remit.settings.table import Table


class Registered(NamedTuple):
    """Both are below `remit.channels`."""

    channel: str
    table: str | None = None
    """None where `Settings` declares the table, because code outside the channel reads it."""


CHANNELS: dict[Source, Registered] = {
    "github": Registered("forges.github.client:GitHubChannel"),
    "gitea": Registered("forges.gitea.client:GiteaChannel"),
    "gitlab": Registered("forges.gitlab.client:GitLabChannel"),
    "jira": Registered("trackers.jira.channel:JiraChannel"),
    "feishu": Registered("chats.feishu.channel:FeishuChannel", "chats.feishu.settings:Feishu"),
    "slack": Registered("chats.slack.channel:SlackChannel", "chats.slack.settings:Slack"),
    "ci": Registered("ci:CiChannel"),
}


def load_class(name: str) -> Any:
    return resolve_name(f"remit.channels.{name}")


if TYPE_CHECKING:
    ChannelName = Source
    ChannelTables = Table
else:
    ChannelName = Literal[*CHANNELS]
    ChannelTables = create_model(
        "ChannelTables",
        __base__=Table,
        **{name: (load_class(entry.table) | None, None) for name, entry in CHANNELS.items() if entry.table},
    )
