"""The tables of the user's `config.toml`."""

import re
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from remit.domain.actions import Action
from remit.domain.mandate import Land
from remit.domain.sandbox_limits import DISK_MB, MEMORY_MB, PROCESSES
from remit.domain.trigger import FORGES, Forge
from remit.settings import remotes
from remit.settings.agents import AgentEntry, Host
from remit.settings.channels import ChannelTables
from remit.settings.ci import Ci
from remit.settings.devcontainer import image_name
from remit.settings.forges import ForgeTable, Gitea, GitHub, GitLab
from remit.settings.intake import Intake, Rule
from remit.settings.jira import Jira
from remit.settings.table import Table

Api = Literal["openai-chat", "openai-responses", "anthropic", "google", "openrouter", "bedrock", "vertex"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh"]
Role = Literal[
    "default",
    "manager",
    "executor",
    "subagent",
    "planner",
    "summary",
    "knowledge",
    "eval",
    "panelist",
    "judge",
]
UserPath = Annotated[Path, Field(strict=False), AfterValidator(Path.expanduser)]


class Price(Table):
    """Dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached: float | None = Field(default=None, ge=0)


class Provider(Table):
    api: Api | None = None
    """By default the built-in provider's own, and otherwise `openai-chat`."""
    base_url: str | None = None
    api_key_env: str | None = None
    prices: dict[str, Price] = Field(default_factory=dict)
    region: str | None = Field(default=None, pattern=r"^[a-z0-9-]+$")
    """For Bedrock and Vertex."""
    profile: str | None = None
    """For Bedrock."""
    project: str | None = None
    """For Vertex."""


class Limits(Table):
    steps: int = Field(default=300, gt=0)
    rounds: int = Field(default=3, ge=0)
    minutes: float = Field(default=120, gt=0)
    cost_usd: float = Field(default=20, gt=0)
    daily_cost_usd: float | None = Field(default=None, gt=0)
    """For all tickets together, in a day of UTC."""
    context_tokens: int = Field(default=128_000, ge=4_000)
    retry_seconds: float = Field(default=2, ge=0)
    stall_seconds: float = Field(default=180, gt=0)
    lease_seconds: float = Field(default=30, gt=0)
    subagents: int = Field(default=8, gt=0)
    ci_rounds: int = Field(default=2, ge=0)
    drain_seconds: float = Field(default=25, ge=0)
    free_disk_mb: int = Field(default=200, ge=0)
    environments_mb: int = Field(default=10_000, ge=0)
    check_minutes: float = Field(default=30, gt=0)
    proof_seconds: float = Field(default=60, ge=0)
    memory_mb: int = Field(default=MEMORY_MB, ge=16)
    processes: int = Field(default=PROCESSES, ge=8)
    disk_mb: int = Field(default=DISK_MB, ge=1)
    """These three are for one sandbox."""


class SandboxGrants(Table):
    """The extra paths, ports, hosts and variables that one repository's sandbox gets, and its image."""

    read: list[UserPath] = Field(default_factory=list)
    ports: list[Annotated[int, Field(ge=1, le=65535)]] = Field(default_factory=list)
    env: list[str] = Field(default_factory=list)
    hosts: list[Host] = Field(default_factory=list)
    image: Annotated[str, AfterValidator(image_name)] | None = None


class Project(NamedTuple):
    forge: Forge
    name: str


class Repo(Table):
    """A checkout on this machine, or a remote that every worker clones and pushes to."""

    path: UserPath = Path()
    """Ignored when `url` is set."""
    url: Annotated[str, AfterValidator(remotes.checked)] | None = Field(default=None, repr=False)
    github: str | None = Field(default=None, pattern=r"^[\w.-]+/[\w.-]+$")
    gitea: str | None = Field(default=None, pattern=r"^[\w.-]+/[\w.-]+$")
    gitlab: str | None = Field(default=None, pattern=r"^[\w.-]+(/[\w.-]+)+$")
    allow: list[Action] = Field(default_factory=list)
    agent: str | None = None
    """The Executor of the tasks that the user starts here."""
    land: Land = "auto"
    """The default for `--land` here."""
    sandbox: SandboxGrants = Field(default_factory=SandboxGrants)

    @model_validator(mode="after")
    def _path_or_url(self) -> Self:
        if ("path" in self.model_fields_set) == (self.url is not None):
            raise ValueError('give either path = "/a/checkout" or url = "a git remote"')
        if sum(bool(getattr(self, forge)) for forge in FORGES) > 1:
            raise ValueError("give only one of github, gitea and gitlab")
        return self

    @property
    def project(self) -> Project | None:
        return next((Project(forge, name) for forge in FORGES if (name := getattr(self, forge))), None)

    @property
    def name(self) -> str:
        """The name that tickets store for the repository."""
        return remotes.without_credentials(self.url) if self.url else str(self.path.resolve())


class Temporal(Table):
    address: str
    namespace: str = Field(default="default", min_length=1)
    task_queue: str = Field(default="remit", min_length=1, max_length=200)
    """The board's id is added to it."""
    api_key_env: str | None = None
    tls: bool | None = None
    """By default, on if there is a key or one of the files."""
    ca_file: UserPath | None = None
    cert_file: UserPath | None = None
    key_file: UserPath | None = None

    @model_validator(mode="after")
    def _address_and_tls(self) -> Self:
        if not re.fullmatch(r"([\w.-]+|\[[0-9a-fA-F:]+\]):[0-9]{1,5}", self.address):
            raise ValueError('write the address as host:port, such as "127.0.0.1:7233"')
        files = [file for file in (self.ca_file, self.cert_file, self.key_file) if file]
        if bool(self.cert_file) != bool(self.key_file):
            raise ValueError("give cert_file and key_file together")
        if not all(file.is_absolute() for file in files):
            raise ValueError("give each file by its absolute path")
        if files and self.tls is False:
            raise ValueError("its files are for TLS, so remove them or remove tls = false")
        return self


class McpServer(Table):
    """An MCP server: a command that Remit starts, or a URL."""

    command: list[str] | None = None
    url: str | None = None
    env: list[str] = Field(default_factory=list)
    """Names of variables that the program gets."""
    token_env: str | None = None
    """The variable that holds the bearer token for `url`."""
    timeout_seconds: float = Field(default=120, gt=0)

    @model_validator(mode="after")
    def _command_or_url(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError('give either command = ["program", "argument"] or url = "https://…"')
        return self


class LanguageServer(Table):
    command: list[str] = Field(min_length=1)


class Settings(ChannelTables):
    database_url: str | None = Field(default=None, repr=False)
    temporal: Temporal | None = None
    providers: dict[str, Provider] = Field(default_factory=dict)
    models: dict[Literal[Role, "fallback"], str | list[str]] = Field(default_factory=dict)
    effort: dict[Role, Effort] = Field(default_factory=dict)
    limits: Limits = Field(default_factory=Limits)
    agents: dict[str, AgentEntry] = Field(default_factory=dict)
    mcp: dict[str, McpServer] = Field(default_factory=dict)
    lsp: dict[Literal["python", "typescript", "go", "rust"], LanguageServer] = Field(default_factory=dict)
    intake: Intake = Field(default_factory=Intake)
    rules: list[Rule] = Field(default_factory=list)
    github: GitHub | None = None
    gitea: Gitea | None = None
    gitlab: GitLab | None = None
    jira: Jira | None = None
    ci: Ci | None = None
    repos: dict[str, Repo] = Field(default_factory=dict)

    def forge_table(self, forge: Forge) -> ForgeTable | None:
        return {"github": self.github, "gitea": self.gitea, "gitlab": self.gitlab}[forge]

    @property
    def role_models(self) -> dict[Role, str]:
        return {role: str(ref) for role, ref in self.models.items() if role != "fallback"}

    @property
    def fallback_models(self) -> list[str]:
        refs = self.models.get("fallback", [])
        return [refs] if isinstance(refs, str) else refs

    @model_validator(mode="after")
    def _one_model_for_each_role(self) -> Self:
        for role, ref in self.models.items():
            if role != "fallback" and not isinstance(ref, str):
                raise ValueError(f"models.{role} takes one model. Put the others in models.fallback")
        return self

    @model_validator(mode="after")
    def _references_exist(self) -> Self:
        if self.jira and self.jira.repo not in self.repos:
            raise ValueError(
                f"jira.repo is {self.jira.repo!r}. Add [repos.{self.jira.repo}], or name one that is there"
            )
        names = [rule.name for rule in self.rules]
        for rule in self.rules:
            if error := "shares its name with another" if names.count(rule.name) > 1 else self._rule_error(rule):
                raise ValueError(f"the rule {rule.name!r} {error}")
        return self

    def _rule_error(self, rule: Rule) -> str | None:
        if rule.repo not in self.repos:
            return f"names the repository {rule.repo!r}. Add [repos.{rule.repo}], or name one that is there"
        if unknown := [name for name in rule.mcp if name not in self.mcp]:
            return f"names the MCP server {unknown[0]!r}. Add [mcp.{unknown[0]}], or remove it"
        project = self.repos[rule.repo].project
        if rule.source in FORGES and not (project and project.forge == rule.source):
            return f'needs its project. Set {rule.source} = "owner/name" under [repos.{rule.repo}]'
        if not project and (rule.deliver == "pr" or "pull_request" in rule.evidence):
            return f'needs a forge. Set github, gitea or gitlab = "owner/name" under [repos.{rule.repo}]'
        if rule.check_pull_requests and rule.source not in FORGES:
            return "can check pull requests only on a forge. Remove check_pull_requests"
        return None
