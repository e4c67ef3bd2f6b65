"""mise and asdf, which choose the toolchains of many ecosystems."""

import os
from pathlib import Path
from typing import Any

from remit.projects.user_files import config_home, host_toml, version_manager
from remit.sandbox.access import Access, host_text

VERSION_FILES = (".tool-versions", "mise.toml", ".mise.toml")
VERSION_ERRORS = {
    r"mise ERROR (Failed to install|Tool not installed|No version is set)": "Install it with `mise install`.",
    r"No (preset )?version (is set|installed) for command": "Install it with `asdf install`.",
}


def version_managers(checkout: Path) -> Access:
    asdf = version_manager("ASDF_DATA_DIR", ".asdf")
    mise = version_manager("MISE_DATA_DIR", ".local/share/mise", "installs", "shims", "plugins")
    if not (asdf.read or mise.read):
        return Access()
    import tomlkit

    # Both also read the folders above a project, which a sandbox does not show. The nearest one wins.
    folders = [Path.home(), *reversed(checkout.parents)]
    lines = (line.split() for folder in folders for line in host_text(folder / ".tool-versions").splitlines())
    versions = {words[0]: " ".join(words) for words in lines if words}
    chosen = {
        ".tool-versions": "".join(f"{line}\n" for line in versions.values()),
        ".config/mise/config.toml": tomlkit.dumps(_mise_settings(folders)),
    }
    # Their folders are read-only, so they cannot install anything.
    env = {"MISE_TRUSTED_CONFIG_PATHS": "/", "MISE_OFFLINE": "1"}
    return asdf + mise + Access(env=env, home_files=chosen)


def _mise_settings(folders: list[Path]) -> dict[str, Any]:
    """Return only the settings that choose versions. The rest may hold secrets, under [env]."""
    own = Path(os.environ.get("MISE_CONFIG_DIR") or config_home() / "mise")
    main = Path(os.environ.get("MISE_GLOBAL_CONFIG_FILE") or own / "config.toml")
    above = (folder / name for folder in folders for name in ("mise.toml", ".mise.toml"))
    files = list(map(host_toml, (*sorted(own.glob("conf.d/*.toml")), main, *above)))
    tools = dict(tool for file in files for tool in file.get("tools", {}).items())
    settings = dict(setting for file in files for setting in file.get("settings", {}).items())
    return {"tools": tools, "settings": {key: value for key, value in settings.items() if key.startswith("idiomatic_")}}
