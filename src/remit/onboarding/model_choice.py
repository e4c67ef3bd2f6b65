"""Choosing the default model without an editor. No key is taken, and none is ever pointed at a new address."""

import asyncio
from dataclasses import dataclass
from itertools import count

import httpx2

from remit.app import App
from remit.domain.errors import RemitError
from remit.domain.wording import headline, listed
from remit.models import Models
from remit.models.endpoints import resolve, url_problem
from remit.models.presets import PRESETS
from remit.models.providers import CLOUD_APIS
from remit.settings.user import Settings
from remit.settings.writing import change_settings

_ANSWER_SECONDS = 5
_MAX_NAME = 200


@dataclass(frozen=True)
class Offer:
    provider: str
    model: str | None
    """Its usual one."""
    variable: str | None
    """Where its key is looked for."""
    ready: bool
    uses_cloud_account: bool


def offers(settings: Settings) -> list[Offer]:
    """Every provider that is built in or in the settings, with those that have their key first."""
    found = [_offer(settings, name) for name in dict.fromkeys((*settings.providers, *PRESETS))]
    return sorted(found, key=lambda offer: not (offer.ready and (offer.variable or offer.provider not in PRESETS)))


def _offer(settings: Settings, name: str) -> Offer:
    preset, entry = PRESETS.get(name), settings.providers.get(name)
    variable = (entry and entry.api_key_env) or next(iter(preset.key_variables if preset else ()), None)
    api = (entry and entry.api) or (preset and preset.api)
    try:
        variable, ready = resolve(f"{name}:model", name, settings).key_variable, True
    except RemitError:
        ready = False
    return Offer(name, preset.model if preset else None, variable, ready, api in CLOUD_APIS)


def usable_model(settings: Settings) -> str | None:
    """The default model, if a task could start with it."""
    try:
        return Models(settings).get("default").ref
    except RemitError:
        return None


def choose_model(app: App, provider: str, model: str) -> None:
    offer = next((offer for offer in offers(app.settings) if offer.provider == provider), None)
    if not offer:
        raise RemitError("choose one of the providers.")
    if offer.variable and not offer.ready:
        raise RemitError(
            f"{provider} is not ready.\nExport its key in {offer.variable}, then start `remit serve` again."
        )
    ref = _ref(provider, model or offer.model or "")
    resolve(ref, "models.default", app.settings)
    change_settings(app.home, {("models", "default"): ref})


def server_name(settings: Settings) -> str:
    """The provider under which a server's address is saved."""
    names = (f"local-{number}" if number > 1 else "local" for number in count(1))
    return next(name for name in names if _has_no_key(settings, name))


async def choose_server(app: App, provider: str, address: str, model: str) -> None:
    """Saves an OpenAI-compatible server as a provider, and makes one of its models the default."""
    _require_no_key(app.settings, provider)
    if url_problem(address):
        raise RemitError(
            "the Address field needs an http or https address, with no key in it, such as http://127.0.0.1:8000/v1."
        )
    address, served = await _find_api(address.rstrip("/"))
    if not model and len(served) > 1:
        raise RemitError(f"that server has several models: {listed(served, 12)}.\nName one in the Model field.")
    ref = _ref(provider, model or next(iter(served), ""))
    _require_no_key(app.reloaded().settings, provider)  # The file may have been edited during the wait.
    change_settings(app.home, {("providers", provider, "base_url"): address, ("models", "default"): ref})


def _has_no_key(settings: Settings, name: str) -> bool:
    """Any other setting of a provider may bring credentials with it, as a built-in name does."""
    entry = settings.providers.get(name)
    return name not in PRESETS and (entry is None or entry.model_fields_set <= {"base_url", "prices"})


def _require_no_key(settings: Settings, name: str) -> None:
    if not (name.isascii() and name.replace("-", "_").isidentifier() and len(name) <= _MAX_NAME):
        raise RemitError("choose one of the providers.")
    if not _has_no_key(settings, name):
        raise RemitError(f"the address of {name} can be changed only in config.toml, as its key would be sent there.")


def _ref(provider: str, model: str) -> str:
    if not (model and model.isprintable() and len(model) <= _MAX_NAME):
        raise RemitError("the Model field needs a model's name, as its provider spells it.")
    return f"{provider}:{model.removeprefix(f'{provider}:')}"


async def _find_api(address: str) -> tuple[str, list[str]]:
    """The API's address, which people often give without its /v1, and the models that it lists, if it does."""
    try:
        async with asyncio.timeout(_ANSWER_SECONDS), httpx2.AsyncClient() as client:
            for base in dict.fromkeys((f"{address.removesuffix('/v1')}/v1", address)):
                response = await client.get(f"{base}/models")
                if response.status_code == 401:
                    raise RemitError(
                        f"{address} asks for a key, and keys stay in the environment.\n"
                        "Export it, and name its variable in config.toml, in the provider's `api_key_env`."
                    )
                if served := _model_names(response):
                    return base, served
    except (httpx2.HTTPError, httpx2.InvalidURL, TimeoutError) as error:
        cause = headline(str(error), 200) or type(error).__name__
        raise RemitError(
            f"nothing answers at {address} ({cause}).\nStart the server, or correct the Address field."
        ) from None
    return address, []


def _model_names(response: httpx2.Response) -> list[str]:
    try:
        return [str(model["id"]) for model in response.json()["data"]]
    except (ValueError, LookupError, TypeError):
        return []
