"""A panel's models: at medium effort unless the settings say otherwise."""

import re
from collections.abc import Callable
from typing import Self

from remit.domain.conversation import Reply, Request
from remit.models import Model, ModelRefused, Models
from remit.models.endpoints import Endpoint, resolve
from remit.panels.config import PanelConfig
from remit.settings.user import Effort, Limits, Role, Settings

_ABOUT_EFFORT = re.compile(r"reasoning|thinking|effort", re.IGNORECASE)


class _MediumModel(Model):
    """Nobody said that this model can reason, so if it refuses the effort it is asked without."""

    def __init__(self, endpoint: Endpoint, limits: Limits) -> None:
        super().__init__(endpoint, "medium", limits)
        self._plain = Model(endpoint, None, limits)
        self._reasons = True

    async def reply(self, request: Request, on_retry: Callable[[str, float], None] | None = None) -> Reply:
        if self._reasons:
            try:
                return await super().reply(request, on_retry)
            except ModelRefused as refusal:
                if not _ABOUT_EFFORT.search(str(refusal)):
                    raise
                self._reasons = False
        return await self._plain.reply(request, on_retry)

    async def close(self) -> None:
        await super().close()
        await self._plain.close()


class PanelModels(Models):
    @classmethod
    def beside(cls, models: Models) -> Self:
        """With the same settings and the same --model, and connections of their own."""
        return cls(models._settings, models._override)

    @property
    def settings(self) -> Settings:
        return self._settings

    def get(self, role: Role, ref: str | None = None) -> Model:
        if role not in ("panelist", "judge"):
            return super().get(role, ref)
        ref, setting = (ref, "--member") if ref else self._choice(role)
        effort: Effort | None = self._settings.effort.get(role) or self._settings.effort.get("default")
        key = (f"panel {ref}", effort)
        if key not in self._models:
            endpoint, limits = resolve(ref, setting, self._settings), self._settings.limits
            self._models[key] = Model(endpoint, effort, limits) if effort else _MediumModel(endpoint, limits)
        return self._models[key]

    def cast(self, brief: PanelConfig) -> dict[str, Model]:
        """The judge's model and each member's, by name. Raises what would keep one from its first call."""
        members = {
            seat.name: self.chosen("panelist", seat.persona_model)
            if seat.persona_model and not (seat.model or self._override)
            else self.get("panelist", seat.model)
            for seat in brief.seats
        }
        return {"judge": self.get("judge"), **members}
