"""The contenders of an evaluation: settings that differ only in the models or the agent."""

import hashlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from remit import __version__
from remit.agents.outside.program import BUILT_IN, program_named
from remit.app import App
from remit.domain.order import Order
from remit.models import Models
from remit.run.models import models_for_order
from remit.settings.user import Role, Settings

_LIMITS = {
    *("steps", "rounds", "minutes", "cost_usd", "context_tokens", "subagents"),
    *("check_minutes", "proof_seconds", "memory_mb", "processes", "disk_mb"),
}


@dataclass(frozen=True)
class Contender:
    name: str
    settings: Settings
    agent: str | None = None

    @property
    def fingerprint(self) -> str:
        """A hash of the settings that affect a run, so that results from different settings are never mixed."""
        settings = self.settings
        agent = self.agent and settings.model_dump_json(include={"agents": {self.agent}})
        inputs = (sorted(settings.models.items()), sorted(settings.effort.items()), self.agent, agent, __version__)
        return hashlib.sha256(f"{inputs} {settings.limits.model_dump_json(include=_LIMITS)}".encode()).hexdigest()


def make_contenders(
    app: App, models: Sequence[str], executors: Sequence[str], agents: Sequence[str]
) -> list[Contender]:
    """Pairs each of `models`, used in every role, with each of `executors` and `agents` as the Executor."""
    for ref in (*models, *executors):
        Models(app.settings).get("executor", ref)
    executor_choices: list[tuple[str | None, str | None]] = [(ref, None) for ref in executors]
    executor_choices += [(None, None if agent == BUILT_IN else agent) for agent in agents]
    default_models: Sequence[str | None] = models or (None,)
    contenders: dict[str, Contender] = {}
    for model, (executor, agent) in itertools.product(default_models, executor_choices or [(None, None)]):
        roles: dict[Role, str] = {"default": model} if model else app.settings.role_models
        if executor:
            roles["executor"] = executor
        settings = app.settings.model_copy(update={"models": roles})  # With no fallback, which would mix results.
        roster = models_for_order(replace(app, settings=settings), Order(request="", repo="", target="", agent=agent))
        if agent:
            program_named(agent, settings).locate()
        name = agent or roster.ref("executor")
        name += f" under {model}" * (len(set(models)) > 1 and name != model)
        contenders.setdefault(name, Contender(name, settings, agent))
    return list(contenders.values())
