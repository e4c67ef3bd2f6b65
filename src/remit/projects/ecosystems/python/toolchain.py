"""What Python and its installers need in a sandbox."""

import os
from pathlib import Path, PurePath

from remit.projects.ecosystems.python.tasks import ini_sections
from remit.projects.user_files import config_home, host_toml, keep_keys, sdk, version_manager
from remit.sandbox import carry, venvs
from remit.sandbox.access import Access, from_host, host_text, index_settings
from remit.sandbox.layout import Layout

_PIP_KEYS = ("index-url", "extra-index-url", "trusted-host", "find-links", "no-index", "cert", "proxy", "timeout")
_PIP = {key: "PIP_" + key.upper().replace("-", "_") for key in _PIP_KEYS}
_UV = ("UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS", "UV_NATIVE_TLS")
_UV_KEYS = (
    *("index", "index-url", "extra-index-url", "index-strategy", "native-tls"),
    *("name", "url", "default", "explicit"),  # of one index
)
_UNATTENDED = {
    "PIP_NO_INPUT": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "POETRY_NO_INTERACTION": "1",
    "PDM_CHECK_UPDATE": "false",
    "PYTHONUNBUFFERED": "1",  # so that a timeout still shows the output so far
    # A .pyc is matched to its source by size and whole seconds, so a quick edit would go unseen.
    "PYTHONDONTWRITEBYTECODE": "1",
    "UV_COMPILE_BYTECODE": "1",
    "UV_LINK_MODE": "copy",  # a hard link would let an edit in a venv change the cache
}


def access(layout: Layout) -> Access:
    caches = {
        "PIP_CACHE_DIR": "pip",
        "UV_CACHE_DIR": "uv",
        "UV_PYTHON_INSTALL_DIR": "uv-python",
        "MYPY_CACHE_DIR": "mypy",
    }
    env = _UNATTENDED | {name: str(layout.cache / folder) for name, folder in caches.items()}
    own = Access(
        env=env | from_host("PYENV_VERSION"),
        programs=[layout.root / ".venv/bin", layout.cache / "xdg/python-tools/on-path"],
    )
    own += version_manager("PYENV_ROOT", ".pyenv") + version_manager("PYTHONUSERBASE", ".local", "lib/python*")
    own += version_manager("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python") + sdk("CONDA_PREFIX")
    if venv := _venv(layout):
        own += Access(env={"VIRTUAL_ENV": str(venv)})
    if layout.network:
        return own + _indexes()
    # `uv run` would rebuild the project, and have no build backend.
    return own + Access(env={"UV_OFFLINE": "1", "PIP_RETRIES": "0"} | ({"UV_NO_SYNC": "1"} if venv else {}))


def bundled_language_server() -> list[str]:
    try:
        from ty import find_ty_bin

        return [find_ty_bin(), "server"]
    except (ImportError, FileNotFoundError):
        return []


def _venv(layout: Layout) -> Path | None:
    source = carry.sources(layout).get(PurePath(".venv"))
    if (source and venvs.is_venv(source)) or os.path.lexists(layout.tree / ".venv"):
        return layout.root / ".venv"
    active = venvs.active()
    return layout.inside(active) if active else None


def _indexes() -> Access:
    import tomlkit

    uv = host_toml(Path("/etc/uv/uv.toml")) | host_toml(config_home() / "uv/uv.toml")
    settings = tomlkit.dumps({key: keep_keys(_UV_KEYS, value) for key, value in uv.items() if key in _UV_KEYS})
    env = _pip_settings() | from_host(*_PIP.values(), *_UV)
    indexes = index_settings(env, env)
    # An index in a folder links to archives that lie beside it.
    tops = [index.parent for index in indexes.read if index.name == "simple"]
    archives = [top / name for top in tops for name in ("files", "packages")]
    return indexes + Access(archives, home_files={".config/uv/uv.toml": settings})


def _pip_settings() -> dict[str, str]:
    files = (
        Path("/etc/xdg/pip/pip.conf"),
        Path("/etc/pip.conf"),
        Path.home() / ".pip/pip.conf",
        Path.home() / "Library/Application Support/pip/pip.conf",
        config_home() / "pip/pip.conf",
        Path(os.environ.get("PIP_CONFIG_FILE", os.devnull)),
    )
    sections = (ini_sections(host_text(file)).get(name, {}) for file in files for name in ("global", "install"))
    settings = {key.replace("_", "-"): value for section in sections for key, value in section.items()}
    return {_PIP[key]: " ".join(value.split()) for key, value in settings.items() if key in _PIP}
