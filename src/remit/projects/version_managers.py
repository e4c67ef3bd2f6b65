"""mise and asdf, which choose the toolchains of many ecosystems."""

from pathlib import Path

from remit.sandbox.access import Access, config_home, host_text, host_toml, version_manager

VERSION_FILES = (".tool-versions", "mise.toml", ".mise.toml")


def version_managers() -> Access:
    asdf = version_manager("ASDF_DATA_DIR", ".asdf")
    mise = version_manager("MISE_DATA_DIR", ".local/share/mise", "installs", "shims", "plugins")
    if not (asdf.read or mise.read):
        return Access()
    import tomlkit

    # The rest of mise's settings may hold secrets, under [env].
    tools = host_toml(config_home() / "mise/config.toml").get("tools", {})
    chosen = {
        ".tool-versions": host_text(Path.home() / ".tool-versions"),
        ".config/mise/config.toml": tomlkit.dumps({"tools": tools}),
    }
    return asdf + mise + Access(env={"MISE_TRUSTED_CONFIG_PATHS": "/"}, home_files=chosen)
