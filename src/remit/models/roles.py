"""Chooses the model for each role."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Self

from remit.domain.conversation import Reply, Request
from remit.domain.errors import RemitError
from remit.models.endpoints import default_ref, keys_in_environment, resolve
from remit.models.errors import ModelRefused, ModelUnavailable
from remit.models.model import Model
from remit.settings.user import Effort, Role, Settings

_OUTAGE = timedelta(minutes=5)  # A model that names no time for its return is tried again after this.


class Models:
    """The models of one process. Leaving the `async with` block closes their connections."""

    def __init__(self, settings: Settings, override: str | None = None) -> None:
        self.settings = settings
        self.override = override
        self._models: dict[tuple[str, Effort | None], Model] = {}
        self._outages: dict[str, datetime] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        for model in list(self._models.values()):
            await model.close()

    def require(self, *roles: Role) -> None:
        """Raises any error in these roles' settings or keys. Loads no model library."""
        for role in roles:
            self.get(role)
        self.fallbacks()

    def has(self, role: Role) -> bool:
        """Whether an option, a setting or a key in the environment gives the role a model."""
        try:
            return bool(self._choice(role))
        except RemitError:
            return False

    def ref(self, role: Role) -> str:
        return self._choice(role)[0]

    async def warm(self, *roles: Role) -> None:
        """Does the slow imports now, beside other work."""
        for role in roles:
            await self.get(role).client()

    def get(self, role: Role, ref: str | None = None) -> Model:
        ref, setting = (ref, "the chosen model") if ref else self._choice(role)
        return self._model(ref, setting, self.settings.effort.get(role) or self.settings.effort.get("default"))

    def fallbacks(self) -> list[Model]:
        effort = self.settings.effort.get("default")
        return [self._model(ref, "models.fallback", effort) for ref in self.settings.fallback_models]

    async def reply(self, model: Model, request: Request, on_retry: Callable[[str, float], None]) -> Reply:
        """On an outage or a usage limit, the fallbacks are asked in turn. If none answers, the ticket waits."""
        now, models = datetime.now(UTC), [model, *(other for other in self.fallbacks() if other.ref != model.ref)]
        models.sort(key=lambda each: self._outages.get(each.ref, now) > now)
        outages: list[ModelUnavailable] = []
        for each, following in zip(models, [*models[1:], None], strict=True):
            try:
                return await each.reply(request, on_retry)
            except (ModelUnavailable, ModelRefused) as error:
                if isinstance(error, ModelUnavailable):
                    outages.append(error)
                    self._outages[each.ref] = error.retry_at or datetime.now(UTC) + _OUTAGE
                elif each is model:
                    raise
                if following or outages[-1:] != [error]:
                    cause = str(error).partition("\n")[0]
                    on_retry(f"{cause} {following.ref} takes over." if following else cause, 0)
        raise min(outages, key=lambda outage: outage.retry_at or now)

    def chosen(self, role: Role, ref: str | None) -> Model:
        """Returns the model that an agent or a persona asks for, or the role's. Only the user's providers serve."""
        if not ref:
            return self.get(role)
        usual = self.ref(role).partition(":")[0]
        in_use = (name.partition(":")[0] for name in self.settings.role_models.values())
        allowed = {usual, *self.settings.providers, *in_use}
        provider, colon, _ = ref.partition(":")
        if colon and provider not in allowed:
            raise RemitError(f"{ref!r} is not a model of the user's providers ({', '.join(sorted(allowed))}).")
        return self.get(role, ref if colon else f"{usual}:{ref}")

    def secrets(self) -> frozenset[str]:
        return keys_in_environment(self.settings)

    def _model(self, ref: str, setting: str, effort: Effort | None) -> Model:
        if (ref, effort) not in self._models:
            self._models[ref, effort] = Model(resolve(ref, setting, self.settings), effort, self.settings.limits)
        return self._models[ref, effort]

    def _choice(self, role: Role) -> tuple[str, str]:
        """Returns a role's model, and the setting that chose it."""
        if self.override is not None:
            return self.override, "--model"
        for name in (role, "default"):
            if (ref := self.settings.role_models.get(name)) is not None:
                return ref, f"models.{name}"
        return default_ref(), "models.default"
