"""What toolchains need in a sandbox, and ways to copy their settings without the credentials in them."""

import os
import re
import shutil
import tomllib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_CERTIFICATES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NIX_SSL_CERT_FILE"),
    *("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"),
)


@dataclass(frozen=True)
class Access:
    read: Sequence[Path] = ()
    """Shown read-only, unless that would show the home folder, the checkout or Remit's own state."""
    env: Mapping[str, str] = field(default_factory=dict)
    programs: Sequence[Path] = ()
    """Folders that go first on PATH."""
    home_files: Mapping[str, str] = field(default_factory=dict)
    credentials: Sequence[Path] = ()
    """Blanked out, even inside a folder that is shown."""
    seeds: Mapping[str, Callable[[Path], object]] = field(default_factory=dict)
    """For a folder of a new cache, how to make it from what the user has downloaded."""

    def __add__(self, other: "Access") -> "Access":
        return Access(
            (*self.read, *other.read),
            {**self.env, **other.env},
            (*self.programs, *other.programs),
            {**self.home_files, **other.home_files},
            (*self.credentials, *other.credentials),
            {**self.seeds, **other.seeds},
        )


def from_host(*names: str) -> dict[str, str]:
    return {name: os.environ[name] for name in names if name in os.environ}


def user_folder(variable: str, default: str) -> Path:
    """The folder that a variable names, or else its default in the user's home."""
    return Path(os.environ.get(variable) or Path.home() / default)


def version_manager(variable: str, default: str, *parts: str) -> Access:
    """It looks in HOME, which is another folder inside. `parts` are globs that limit what is shown."""
    root = user_folder(variable, default)
    if not os.access(root, os.R_OK | os.X_OK):
        return Access()
    found = [path for part in parts for path in root.glob(part)] if parts else [root]
    return Access(found, {variable: str(root)} if found else {})


def sdk(variable: str) -> Access:
    folder = os.environ.get(variable)
    return Access([Path(folder)], {variable: folder}) if folder else Access()


def network_settings() -> Access:
    return index_settings(from_host(*_PROXIES, *map(str.lower, _PROXIES), *_CERTIFICATES), _CERTIFICATES)


def index_settings(env: Mapping[str, str], locations: Collection[str] = ()) -> Access:
    """Variables without their credentials. The files and folders that `locations` name are shown."""
    env = {name: public(value) for name, value in env.items()}
    return Access(local_paths(word for name in locations for word in env.get(name, "").split()), env)


def local_paths(words: Iterable[str]) -> list[Path]:
    return [Path(path) for word in words if (path := word.removeprefix("file://")).startswith("/")]


def public(value: str) -> str:
    """Addresses without their `user:password@` and their query, which may be a token."""
    value = re.sub(r"(^|://|\s)[^/\s]*@", r"\1", value)
    return re.sub(r"\?[^\s,|]*", "", value)


def only(keys: Collection[str], value: Any) -> Any:
    """Nested settings, reduced to these keys and made public."""
    if isinstance(value, dict):
        return {key: only(keys, item) for key, item in value.items() if key in keys or isinstance(item, dict)}
    if isinstance(value, list):
        return [only(keys, item) for item in value]
    return public(value) if isinstance(value, str) else value


def config_home() -> Path:
    return user_folder("XDG_CONFIG_HOME", ".config")


def host_text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""


def host_assignments(*files: Path) -> dict[str, str]:
    lines = [line.partition("=") for file in files for line in host_text(file).splitlines()]
    return {key.strip(): value.strip() for key, equals, value in lines if equals}


def host_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(host_text(file))
    except tomllib.TOMLDecodeError:
        return {}


def link_downloads(source: Path, copy: Path, *suffixes: str) -> None:
    """A writable twin of a folder of downloads: archives with these suffixes are linked, and the rest is copied."""

    def link_or_copy(file: str, place: str) -> None:
        (os.symlink if file.endswith(suffixes) else shutil.copyfile)(file, place)

    if os.access(source, os.R_OK):
        skipped = shutil.ignore_patterns(".git", "*.lock")
        shutil.copytree(source, copy, symlinks=True, copy_function=link_or_copy, ignore=skipped)
