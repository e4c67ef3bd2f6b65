"""A panel's models, which run at medium effort unless the settings say otherwise."""

import re
from collections.abc import Callable
from typing import Self

from remit.domain.conversation import Reply, Request
from remit.models import Model, ModelRefused, Models
from remit.models.endpoints import Endpoint, resolve
from remit.panels.config import PanelConfig
from remit.settings.user import Limits, Role, Settings

_ABOUT_EFFORT = re.compile(r"reasoning|thinking|effort", re.IGNORECASE)


class _MediumModel(Model):
    """Tries medium effort, and drops the effort for good if the provider refuses it."""

    def __init__(self, endpoint: Endpoint, limits: Limits) -> None:
        super().__init__(endpoint, "medium", limits)
        self._without_effort = Model(endpoint, None, limits)
        self._takes_effort = True

    async def reply(self, request: Request, on_retry: Callable[[str, float], None] | None = None) -> Reply:
        if self._takes_effort:
            try:
                return await super().reply(request, on_retry)
            except ModelRefused as refusal:
                if not _ABOUT_EFFORT.search(str(refusal)):
                    raise
                self._takes_effort = False
        return await self._without_effort.reply(request, on_retry)

    async def close(self) -> None:
        await super().close()
        await self._without_effort.close()


class PanelModels(Models):
    @classmethod
    def copy_of(cls, models: Models) -> Self:
        """Returns models with the same settings and the same --model, and connections of their own."""
        return cls(models._settings, models._override)

    @property
    def settings(self) -> Settings:
        return self._settings

    def get(self, role: Role, ref: str | None = None) -> Model:
        if role not in ("panelist", "judge"):
            return super().get(role, ref)
        ref, setting = (ref, "--member") if ref else self._choice(role)
        effort = self._settings.effort.get(role) or self._settings.effort.get("default")
        key = (f"panel {ref}", effort)
        if key not in self._models:
            endpoint, limits = resolve(ref, setting, self._settings), self._settings.limits
            self._models[key] = Model(endpoint, effort, limits) if effort else _MediumModel(endpoint, limits)
        return self._models[key]

    def for_panel(self, config: PanelConfig) -> dict[str, Model]:
        """Returns the judge's model and each member's, by name. Raises any error in their settings or keys."""
        members = {
            member.name: self.chosen("panelist", member.persona_model)
            if member.persona_model and not (member.model or self._override)
            else self.get("panelist", member.model)
            for member in config.seats
        }
        return {"judge": self.get("judge"), **members}
