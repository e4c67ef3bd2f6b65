"""What toolchains need in a sandbox: paths, variables and settings, without the credentials in them."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_CERTIFICATES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NIX_SSL_CERT_FILE"),
    *("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"),
)


@dataclass(frozen=True)
class Access:
    read: Sequence[Path] = ()
    """Paths to show read-only, unless that would show the home folder, the checkout or Remit's own state."""
    env: Mapping[str, str] = field(default_factory=dict)
    programs: Sequence[Path] = ()
    """Folders that go first on PATH."""
    home_files: Mapping[str, str] = field(default_factory=dict)
    credentials: Sequence[Path] = ()
    """Files to hide, even inside a folder that is shown."""
    seeds: Mapping[str, Callable[[Path], object]] = field(default_factory=dict)
    """Functions that fill a folder of a new cache from the user's downloads, by the folder's name."""
    etc: Sequence[str] = ()
    """Globs under /etc that are shown too. They must hold no secret."""
    toolchains: Sequence[Path] = ()
    """Those of `read` that hold the host's toolchains. A container has its image's instead."""

    def __add__(self, other: "Access") -> "Access":
        return Access(
            (*self.read, *other.read),
            {**self.env, **other.env},
            (*self.programs, *other.programs),
            {**self.home_files, **other.home_files},
            (*self.credentials, *other.credentials),
            {**self.seeds, **other.seeds},
            (*self.etc, *other.etc),
            (*self.toolchains, *other.toolchains),
        )


def from_host(*names: str) -> dict[str, str]:
    return {name: os.environ[name] for name in names if name in os.environ}


def network_settings() -> Access:
    return index_settings(from_host(*_PROXIES, *map(str.lower, _PROXIES), *_CERTIFICATES), _CERTIFICATES)


def index_settings(env: Mapping[str, str], locations: Collection[str] = ()) -> Access:
    """Pass in variables without their credentials, and show the paths in those that `locations` names."""
    env = {name: without_credentials(value) for name, value in env.items()}
    return Access(local_paths(word for name in locations for word in env.get(name, "").split()), env)


def local_paths(words: Iterable[str]) -> list[Path]:
    return [Path(path) for word in words if (path := word.removeprefix("file://")).startswith("/")]


def without_credentials(value: str) -> str:
    """Remove `user:password@` and the query, which may be a token, from each URL in the text."""
    value = re.sub(r"(^|://|\s)[^/\s]*@", r"\1", value)
    return re.sub(r"\?[^\s,|]*", "", value)


def host_text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""


def certificate_settings() -> Access:
    """The user's own certificate authorities, for a program of any language. Each runtime reads its own variable."""
    env = from_host(*_CERTIFICATES, "NODE_EXTRA_CA_CERTS", "NODE_USE_SYSTEM_CA", "CODEX_CA_CERTIFICATE")
    if bundle := env.get("SSL_CERT_FILE") or env.get("REQUESTS_CA_BUNDLE"):
        env.setdefault("NODE_EXTRA_CA_CERTS", bundle)
    return Access(local_paths(env.values()), env)
