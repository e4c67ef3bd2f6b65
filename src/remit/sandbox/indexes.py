"""The user's package-index, proxy and certificate settings, without their credentials.

Every setting is copied by name. One that is not listed here stays out.
"""

import configparser
import os
import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomlkit

from remit.sandbox.toolchains import cargo_home

_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_GO = ("GOPROXY", "GOSUMDB", "GONOSUMDB", "GONOPROXY", "GOPRIVATE", "GOINSECURE")
_PIP = ("index-url", "extra-index-url", "trusted-host", "find-links", "no-index", "cert", "proxy", "timeout")
# These may name a file or folder, which must then be visible.
_LOCATIONS = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NIX_SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "PIP_CERT", "PIP_FIND_LINKS"),
    "UV_FIND_LINKS",
)
_VARIABLES = (
    *_PROXIES,
    *(name.lower() for name in _PROXIES),
    *_GO,
    *_LOCATIONS,
    *("PIP_" + key.upper().replace("-", "_") for key in _PIP),
    *("UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_NATIVE_TLS"),
    *("NPM_CONFIG_REGISTRY", "npm_config_registry", "YARN_NPM_REGISTRY_SERVER", "COREPACK_NPM_REGISTRY"),
)
_NPM = re.compile(r"(@[\w.-]+:)?registry|(https-|no)?proxy|cafile|strict-ssl|nodedir|omit-lockfile-registry-resolved")
_UV = {
    "index",
    "index-url",
    "extra-index-url",
    "index-strategy",
    "native-tls",
    "name",
    "url",
    "default",
    "explicit",
}
_CARGO = {"registry", "replace-with", "index", "protocol", "proxy", "cainfo", "default"}


@dataclass(frozen=True)
class Indexes:
    cargo: str
    """Cargo's settings. Needed offline too, since its downloads are filed under the mirror's name."""
    env: dict[str, str] = field(default_factory=dict)
    home_files: dict[str, str] = field(default_factory=dict)
    paths: list[Path] = field(default_factory=list)
    """Certificates and wheel folders that the settings name."""


def find(*, network: bool) -> Indexes:
    cargo = _cargo()
    if not network:
        return Indexes(tomlkit.dumps(cargo))
    host = {name: os.environ[name] for name in _VARIABLES if name in os.environ}
    env = {name: _public(value) for name, value in (_pip() | _go() | host).items()}
    npm = _npm()
    named = [word for name in _LOCATIONS for word in env.get(name, "").split()]
    named += [npm.get("cafile", ""), cargo.get("http", {}).get("cainfo", "")]
    return Indexes(
        tomlkit.dumps(cargo),
        env,
        {
            ".npmrc": "".join(f"{key}={value}\n" for key, value in npm.items()),
            ".config/uv/uv.toml": tomlkit.dumps(_uv()),
        },
        [Path(word) for word in named if word.startswith("/") and os.access(word, os.R_OK)],
    )


def _public(value: str) -> str:
    """Addresses without their `user:password@` and their query, which may be a token."""
    value = re.sub(r"(^|://|\s)[^/\s]*@", r"\1", value)
    return re.sub(r"\?[^\s,|]*", "", value)


def _config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""


def _assignments(*files: Path) -> dict[str, str]:
    lines = [line.partition("=") for file in files for line in _text(file).splitlines()]
    return {key.strip(): value.strip() for key, equals, value in lines if equals}


def _toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(_text(file))
    except tomllib.TOMLDecodeError:
        return {}


def _only(keys: set[str], value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _only(keys, item) for key, item in value.items() if key in keys or isinstance(item, dict)}
    if isinstance(value, list):
        return [_only(keys, item) for item in value]
    return _public(value) if isinstance(value, str) else value


def _pip() -> dict[str, str]:
    env = {}
    for file in (
        Path("/etc/xdg/pip/pip.conf"),
        Path("/etc/pip.conf"),
        Path.home() / ".pip/pip.conf",
        Path.home() / "Library/Application Support/pip/pip.conf",
        _config_home() / "pip/pip.conf",
        Path(os.environ.get("PIP_CONFIG_FILE", os.devnull)),
    ):
        parser = configparser.RawConfigParser(strict=False)
        try:
            parser.read_string(_text(file))
        except configparser.Error:
            continue
        for section in filter(parser.has_section, ("global", "install")):
            for key, value in parser.items(section):
                if key.replace("_", "-") in _PIP:
                    env["PIP_" + key.upper().replace("-", "_")] = " ".join(value.split())
    return env


def _go() -> dict[str, str]:
    settings = _assignments(Path.home() / "Library/Application Support/go/env", _config_home() / "go/env")
    return {name: value for name, value in settings.items() if name in _GO}


def _npm() -> dict[str, str]:
    user = Path(os.environ.get("NPM_CONFIG_USERCONFIG") or Path.home() / ".npmrc")
    settings = _assignments(Path("/etc/npmrc"), Path("/usr/etc/npmrc"), Path("/usr/local/etc/npmrc"), user)
    return {key: _public(value) for key, value in settings.items() if _NPM.fullmatch(key)}


def _uv() -> dict[str, Any]:
    settings = _toml(Path("/etc/uv/uv.toml")) | _toml(_config_home() / "uv/uv.toml")
    return {key: _only(_UV, value) for key, value in settings.items() if key in _UV}


def _cargo() -> dict[str, Any]:
    settings = _toml(cargo_home() / "config.toml") or _toml(cargo_home() / "config")
    tables = ("source", "registries", "registry", "http")
    return {key: _only(_CARGO, value) for key, value in settings.items() if key in tables}
