"""The variables and the home folder that commands start with. Nothing of the host's comes in unnamed."""

import os
import shutil
import threading
from pathlib import Path, PurePath

from remit.sandbox import files, toolchains, venvs
from remit.sandbox.indexes import Indexes
from remit.sandbox.layout import Kind, Layout
from remit.sandbox.toolchains import Toolchains

_PASSED = (
    *(
        "USER",
        "LOGNAME",
        "LANG",
        "LANGUAGE",
        "LC_ALL",
        "LC_CTYPE",
        "TZ",
        "LD_LIBRARY_PATH",
        "PKG_CONFIG_PATH",
    ),
    *("CC", "CXX", "SDKROOT", "DEVELOPER_DIR", "PYENV_VERSION", "RBENV_VERSION", "RUSTUP_TOOLCHAIN"),
)
_UNATTENDED = {
    "TERM": "dumb",
    "CI": "true",  # test runners do not go into watch mode
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "EDITOR": "false",
    "VISUAL": "false",
    "GIT_EDITOR": "false",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    "DEBIAN_FRONTEND": "noninteractive",
    "PIP_NO_INPUT": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "npm_config_update_notifier": "false",
    "PYTHONUNBUFFERED": "1",  # so that a timeout still shows the output so far
    # A .pyc is matched to its source by size and whole seconds, so a quick edit would go unseen.
    "PYTHONDONTWRITEBYTECODE": "1",
    "UV_LINK_MODE": "copy",  # a hard link would let an edit in a venv change the cache
}
# Fail at once, or use what is there, rather than retry a network that will not come.
_OFFLINE = {"CARGO_NET_OFFLINE": "true", "UV_OFFLINE": "1", "npm_config_offline": "true", "PIP_RETRIES": "0"}
_CACHES = {
    "XDG_CACHE_HOME": "xdg",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "UV_PYTHON_INSTALL_DIR": "uv-python",
    "npm_config_cache": "npm",
    "YARN_CACHE_FOLDER": "yarn",
    "CARGO_HOME": "cargo",
    "GOCACHE": "go-build",
    "GOMODCACHE": "go-modules",
}
_GITCONFIG = "[safe]\n\tdirectory = *\n[user]\n\tname = Remit\n\temail = remit@localhost\n"
_furnishing_cache = threading.Lock()  # sandboxes that share a cache often start together


def variables(kind: Kind, layout: Layout, tools: Toolchains, indexes: Indexes) -> dict[str, str]:
    env = {
        "LANG": "en_US.UTF-8" if kind == "seatbelt" else "C.UTF-8",
        **_from_host(_PASSED),
        **_UNATTENDED,
        **{name: str(layout.cache / folder) for name, folder in _CACHES.items()},
        **tools.env,
        **indexes.env,
        "HOME": str(layout.home),
        "TMPDIR": "/tmp" if kind == "bubblewrap" else str(layout.scratch),
    }
    env |= _search_path(layout, layout.root(kind))
    if fallback := env.get("GOPROXY") if layout.network else "off":  # Unset, it stays Go's own default.
        env |= _go_proxy(fallback)
    if not layout.network:
        env |= _OFFLINE
        if "VIRTUAL_ENV" in env:
            env["UV_NO_SYNC"] = "1"  # `uv run` would rebuild the project, and have no build backend
    return env | _from_host(layout.env)


def _from_host(names: tuple[str, ...]) -> dict[str, str]:
    return {name: os.environ[name] for name in names if name in os.environ}


def _search_path(layout: Layout, root: Path) -> dict[str, str]:
    def inside(path: Path) -> Path:
        return root / path.relative_to(layout.checkout) if path.is_relative_to(layout.checkout) else path

    folders = [inside(folder) for folder in toolchains.search_path()]
    active = venvs.active()
    venv = inside(active) if active else None
    if PurePath(".venv") in map(PurePath, layout.carry):
        folders.insert(0, root / ".venv/bin")
        if venvs.is_venv(layout.checkout / ".venv") or os.path.lexists(layout.tree / ".venv"):
            venv = root / ".venv"
    return {"PATH": ":".join(dict.fromkeys(map(str, (*layout.programs, *folders))))} | (
        {"VIRTUAL_ENV": str(venv)} if venv else {}
    )


def _go_proxy(fallback: str) -> dict[str, str]:
    """The user's module cache serves as the first proxy, so that it can stay read-only."""
    downloads = toolchains.go_downloads()
    env = {"GOPROXY": f"{downloads.as_uri()},{fallback}" if os.access(downloads, os.R_OK) else fallback}
    return env | ({"GOSUMDB": "off"} if fallback == "off" else {})


def furnish(layout: Layout, indexes: Indexes) -> None:
    """Write the settings files that tools expect to find."""
    for name, text in {".gitconfig": _GITCONFIG, **indexes.home_files}.items():
        files.write_file(layout.home, PurePath(name), text)
    with _furnishing_cache:
        if not os.path.lexists(layout.cache / "cargo") and _uses_cargo(layout.checkout):
            files.move_into(layout.cache, PurePath("cargo"), _cargo_home(layout.private / "cargo", indexes))


def _uses_cargo(checkout: Path) -> bool:
    return any(any(checkout.glob("*/" * depth + "Cargo.toml")) for depth in range(3))


def _cargo_home(home: Path, indexes: Indexes) -> Path:
    """Cargo must write beside its downloads, so it gets its own folders, with links to the user's files."""
    files.remove_tree(home)
    (home / "git/db").mkdir(parents=True)
    (home / "config.toml").write_text(indexes.cargo, encoding="utf-8")
    users = toolchains.cargo_home()
    for part, copy in (("registry/cache", os.symlink), ("registry/index", shutil.copyfile)):
        if os.access(users / part, os.R_OK):
            shutil.copytree(users / part, home / part, copy_function=copy, ignore=shutil.ignore_patterns(".git"))
    if os.access(users / "git/db", os.R_OK):
        for repository in (users / "git/db").iterdir():
            (home / "git/db" / repository.name).symlink_to(repository)
    return home
