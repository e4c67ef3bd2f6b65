"""A panel's models, which run at medium effort unless the settings say otherwise."""

import re
from collections.abc import Callable

from remit.domain.conversation import Reply, Request
from remit.models import Model, ModelRefused, Models
from remit.models.endpoints import Endpoint, resolve
from remit.models.model import RETRIES
from remit.panels.config import PanelConfig
from remit.settings.user import Limits, Role

_ABOUT_EFFORT = re.compile(r"reasoning|thinking|effort", re.IGNORECASE)


class _MediumModel(Model):
    """Tries medium effort, and drops the effort for good if the provider refuses it."""

    def __init__(self, endpoint: Endpoint, limits: Limits) -> None:
        super().__init__(endpoint, "medium", limits)
        self._without_effort = Model(endpoint, None, limits)
        self._takes_effort = True

    async def reply(
        self, request: Request, on_retry: Callable[[str, float], None] | None = None, retries: int = RETRIES
    ) -> Reply:
        if self._takes_effort:
            try:
                return await super().reply(request, on_retry, retries)
            except ModelRefused as refusal:
                if not _ABOUT_EFFORT.search(str(refusal)):
                    raise
                self._takes_effort = False
        return await self._without_effort.reply(request, on_retry, retries)

    async def close(self) -> None:
        await super().close()
        await self._without_effort.close()


class PanelModels(Models):
    def get(self, role: Role, ref: str | None = None) -> Model:
        if role not in ("panelist", "judge"):
            return super().get(role, ref)
        ref, setting = (ref, "--member") if ref else self._choice(role)
        effort = self.settings.effort.get(role) or self.settings.effort.get("default")
        key = (f"panel {ref}", effort)
        if key not in self._models:
            endpoint, limits = resolve(ref, setting, self.settings), self.settings.limits
            self._models[key] = Model(endpoint, effort, limits) if effort else _MediumModel(endpoint, limits)
        return self._models[key]

    def for_panel(self, config: PanelConfig) -> dict[str, Model]:
        """Returns the judge's model and each member's, by name. Raises any error in their settings or keys."""
        members = {
            member.name: self.chosen("panelist", member.persona_model)
            if member.persona_model and not (member.model or self.override)
            else self.get("panelist", member.model)
            for member in config.seats
        }
        return {"judge": self.get("judge"), **members}
