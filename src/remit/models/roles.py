"""Chooses the model for each role."""

import threading
from typing import Self

from remit.domain.errors import RemitError
from remit.models.endpoints import default_ref, keys_in_environment, resolve
from remit.models.model import Model
from remit.settings.user import Effort, Role, Settings


class Models:
    """The models of one process. Leaving the `async with` block closes their connections."""

    def __init__(self, settings: Settings, override: str | None = None) -> None:
        self.settings = settings
        self.override = override
        self._models: dict[tuple[str, Effort | None], Model] = {}
        self._lock = threading.Lock()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        for model in list(self._models.values()):
            await model.close()

    def require(self, *roles: Role) -> None:
        """Raises any error in these roles' settings or keys. Loads no model library."""
        for role in roles:
            self.get(role)

    def has(self, role: Role) -> bool:
        """Whether an option, a setting or a key in the environment gives the role a model."""
        try:
            return bool(self._choice(role))
        except RemitError:
            return False

    def ref(self, role: Role) -> str:
        return self._choice(role)[0]

    def warm(self, *roles: Role) -> None:
        """Does the slow imports now. It blocks, so run it in a thread beside other work."""
        for role in roles:
            self.get(role).warm()

    def get(self, role: Role, ref: str | None = None) -> Model:
        ref, setting = (ref, "the chosen model") if ref else self._choice(role)
        effort = self.settings.effort.get(role) or self.settings.effort.get("default")
        with self._lock:
            if (ref, effort) not in self._models:
                endpoint = resolve(ref, setting, self.settings)
                self._models[ref, effort] = Model(endpoint, effort, self.settings.limits)
            return self._models[ref, effort]

    def chosen(self, role: Role, ref: str | None) -> Model:
        """Returns the model that an agent or a persona asks for, or the role's. Only the user's providers serve."""
        if not ref:
            return self.get(role)
        usual = self.ref(role).partition(":")[0]
        in_use = (name.partition(":")[0] for name in self.settings.models.values())
        allowed = {usual, *self.settings.providers, *in_use}
        provider, colon, _ = ref.partition(":")
        if colon and provider not in allowed:
            raise RemitError(f"{ref!r} is not a model of the user's providers ({', '.join(sorted(allowed))}).")
        return self.get(role, ref if colon else f"{usual}:{ref}")

    def secrets(self) -> frozenset[str]:
        return keys_in_environment(self.settings)

    def _choice(self, role: Role) -> tuple[str, str]:
        """Returns a role's model, and the setting that chose it."""
        if self.override is not None:
            return self.override, "--model"
        for name in (role, "default"):
            if name in self.settings.models:
                return self.settings.models[name], f"models.{name}"
        return default_ref(), "models.default"
