"""Resolves "provider:model" to an address and a key, from the settings and the environment."""

import os
import re
from dataclasses import dataclass, field
from difflib import get_close_matches
from importlib.util import find_spec
from urllib.parse import urlsplit

from remit.domain.errors import RemitError
from remit.domain.wording import to_install
from remit.models.presets import PRESETS, Preset
from remit.models.providers import CLOUD_APIS, OPTIONAL_SDKS
from remit.settings.user import Api, Price, Provider, Settings

# Local servers take dummy keys such as "x" or "EMPTY". Redacting those everywhere would garble other words.
SHORTEST_SECRET = 8


@dataclass(frozen=True)
class Endpoint:
    provider: str
    model: str
    api: Api
    base_url: str
    """Empty if a cloud's SDK is to work it out."""
    key_variable: str | None
    key: str | None = field(repr=False)
    entry: Provider
    preset: Preset | None
    setting: str
    """The setting or option that chose this model, for messages."""

    @property
    def ref(self) -> str:
        return f"{self.provider}:{self.model}"

    @property
    def price(self) -> Price | None:
        return self.entry.prices.get(self.model)

    @property
    def place(self) -> str:
        return self.base_url or self.provider

    @property
    def is_hosted(self) -> bool:
        """Whether it is a built-in provider's own service."""
        return bool(self.preset and self.preset.priced and self.preset.base_url in ("", self.base_url))

    def redact(self, text: str) -> str:
        if self.key and len(self.key) < SHORTEST_SECRET:
            return re.sub(rf"(?<!\w){re.escape(self.key)}(?!\w)", "[key]", text)
        return text.replace(self.key, "[key]") if self.key else text


def default_ref() -> str:
    for name, preset in PRESETS.items():
        if preset.model and any(map(_variable, preset.key_variables)):
            return f"{name}:{preset.model}"
    variables = ", ".join(preset.key_variables[0] for preset in PRESETS.values() if preset.model)
    raise RemitError(
        f"no model is set.\nExport one of {variables}, "
        'or set models.default = "provider:model" in config.toml, or pass --model.\n'
        "With a login to Claude Code, Codex, Gemini CLI or OpenCode, a task needs none: pass --agent NAME."
    )


def keys_in_environment(settings: Settings) -> frozenset[str]:
    """Returns the key of every provider that a run could use."""
    names = [name for preset in PRESETS.values() for name in preset.key_variables]
    names += [entry.api_key_env for entry in settings.providers.values() if entry.api_key_env]
    return frozenset(key for key in map(_variable, names) if len(key) >= SHORTEST_SECRET)


def resolve(ref: str, setting: str, settings: Settings) -> Endpoint:
    name, _, model = (part.strip() for part in ref.partition(":"))
    if not name or not model or not model.isprintable():
        raise RemitError(
            f'{setting} is {ref!r}, which does not name a model.\nWrite "provider:model", '
            f'such as "anthropic:{PRESETS["anthropic"].model}".'
        )
    preset, entry = PRESETS.get(name), settings.providers.get(name)
    if not preset and not entry:
        known = sorted({*PRESETS, *settings.providers})
        nearest = ["google"] if name == "gemini" else get_close_matches(name.lower(), known, n=1)
        guess = f"Did you mean {nearest[0]!r}? " if nearest else ""
        raise RemitError(
            f"{setting} names an unknown provider, {name!r}.\n{guess}"
            f"Use one of {', '.join(known)}, or add [providers.{name}] to config.toml."
        )
    entry = entry or Provider()
    if preset and preset.api in CLOUD_APIS and entry.base_url and not entry.api:
        preset = None  # An address alone means an OpenAI-compatible server, as it does under any other name.
    api = entry.api or (preset.api if preset else "openai-chat")
    base_url = _base_url(name, entry, preset, is_optional=api in CLOUD_APIS)
    if api == "openai-chat" and (name == "openrouter" or urlsplit(base_url).hostname == "openrouter.ai"):
        api = "openrouter"
    key_variable, key = _key(name, entry, preset, base_url)
    sdk, extra = OPTIONAL_SDKS.get(api, ("", ""))
    if sdk and not (find_spec(sdk.partition(".")[0]) and find_spec(sdk)):
        raise RemitError(f"{name}:{model} needs Remit's {extra} extra.\n{to_install(extra)}")
    return Endpoint(name, model, api, base_url, key_variable, key, entry, preset, setting)


def _base_url(name: str, entry: Provider, preset: Preset | None, *, is_optional: bool) -> str:
    if entry.base_url is not None or not preset:
        source, url = f"providers.{name}.base_url", entry.base_url or ""
    else:
        source = preset.url_variable or f"{name.upper()}_BASE_URL"
        url = _variable(source) or preset.base_url
    if is_optional and not url:
        return ""
    # The value is never shown, since it may hold a password.
    if problem := url_problem(url):
        raise RemitError(f'{source} {problem}.\nSet it to the API\'s address, such as "http://127.0.0.1:8000/v1".')
    url = url.rstrip("/")
    return url + preset.path if preset and not urlsplit(url).path else url


def url_problem(url: str) -> str | None:
    if not url:
        return "is not set"
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.port != 0 and (parts.hostname or "").encode("idna")
    except ValueError:
        usable = False
    if not usable or " " in url or not url.isprintable():
        return "is not an http or https URL"
    if "@" in parts.netloc or parts.query or parts.fragment:
        return "has a user name, a query or a fragment (a key belongs in the variable that api_key_env names)"
    return None


def _key(name: str, entry: Provider, preset: Preset | None, base_url: str) -> tuple[str | None, str | None]:
    """Returns the name of the variable that holds the key, and the key."""
    setting = f"providers.{name}.api_key_env"
    if entry.api_key_env and not re.fullmatch(r"[A-Za-z_]\w*", entry.api_key_env):
        raise RemitError(f"{setting} is not a variable's name.\nExport the key, and name that variable there.")
    variables = (entry.api_key_env,) if entry.api_key_env else preset.key_variables if preset else ()
    for variable in variables:
        if key := _variable(variable):
            if not re.fullmatch(r"[!-~]+", key):
                raise RemitError(
                    f"{variable} holds a space, a line break or a character outside ASCII.\nCopy the key again."
                )
            return variable, key
    # A built-in provider that points at another server may need no key.
    if entry.api_key_env or (variables and preset and base_url and base_url == preset.base_url):
        raise RemitError(
            f"{variables[0]} is not set.\nExport {name}'s key in it, or name another variable in {setting}."
        )
    return None, None


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()
