"""The `[intake]` and `[[rules]]` tables, which decide what incoming events may start."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from remit.domain.actions import Action
from remit.domain.mandate import Land
from remit.domain.scope import clean_glob
from remit.settings.channels import ChannelName
from remit.settings.table import Table

Glob = Annotated[str, AfterValidator(clean_glob)]


class Intake(Table):
    mode: Literal["off", "observe", "auto"] = "observe"
    public_url: str | None = None
    """Where people reach `remit serve`, for links to the evidence."""


class Rule(Table):
    name: str = Field(min_length=1)
    source: ChannelName
    requesters: list[str] = Field(default_factory=list)
    permission: Literal["write", "maintain", "admin"] | None = None
    """On a forge, also admits whoever has this permission in the repository."""
    chats: list[str] = Field(default_factory=list)
    """On Feishu and Slack, only these chats. By default, any."""
    repo: str
    target: str | None = None
    paths: list[Glob] = Field(default_factory=lambda: ["**"], min_length=1)
    deny: list[Glob] = Field(default_factory=list)
    actions: list[Action] = Field(default_factory=list)
    checks: list[str] = Field(default_factory=list)
    mcp: list[str] = Field(default_factory=list)
    agent: str | None = None
    """An outside Executor. The requesters then instruct a program that has the user's login."""
    deliver: Literal["merge", "branch", "pr", "report"] = "branch"
    land: Land | None = None
    """By default, the repository's."""
    assess: bool = True
    """With false, anything that the requesters address to Remit counts as a direct request."""
    stop_when: str = ""
    check_pull_requests: bool = False
    """Runs `remit check` on every pull request of the repository, whoever opened it."""
    cost_usd: float | None = Field(default=None, gt=0)
    evidence: list[Literal["checks", "diff", "demo", "pull_request"]] = Field(default_factory=list)
