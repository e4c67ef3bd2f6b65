"""Cargo."""

import os
import re
import shlex
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from remit.domain.check import Check
from remit.projects.ecosystems.base import Checker, Ecosystem, Installation, Language
from remit.projects.manifests import toml_keys, whole_file
from remit.projects.project import Project
from remit.projects.splice import Splicer, dotted_keys, splice_toml
from remit.projects.tree import name_of
from remit.projects.user_files import host_toml, keep_keys, link_downloads, link_each, user_folder, version_manager
from remit.sandbox.access import Access, from_host, index_settings, local_paths
from remit.sandbox.layout import Layout

_TABLES = "dependencies dev-dependencies dev_dependencies build-dependencies build_dependencies"
_DECLARED = "patch replace workspace.dependencies " + " ".join(f"{table} target.*.{table}" for table in _TABLES.split())
_BUILDS = re.compile(r"(\w+=\S+ )*cargo (clippy|check|build)\b[^;&|]*")
_INDEX_KEYS = {"registry", "replace-with", "index", "protocol", "proxy", "cainfo", "default", "directory"}
_TEST_KEYS = (
    "test lib.test lib.doctest lib.harness package.autotests workspace.default-members"
    " profile.test profile.dev.debug-assertions profile.dev.overflow-checks"
)


class Rust(Ecosystem):
    markers = ("Cargo.toml",)
    manifests = {
        "cargo.toml": toml_keys(_DECLARED),
        ".cargo/config .cargo/config.toml": toml_keys("source registries registry patch paths"),
        "cargo.lock": whole_file,
    }
    install_inputs = ("rust-toolchain", "rust-toolchain.toml")
    programs = frozenset({"cargo"})
    toolchain = ("cargo",)
    needs_marker = ("cargo",)
    outputs = ("target",)
    checkers = {
        "cargo": Checker(
            "rustfmt.toml .rustfmt.toml clippy.toml .clippy.toml", when=r"^(\+\S+ )?(fmt|clippy|check|build|doc)\b"
        )
    }
    hooks = {
        "actions-rs/cargo": "cargo {command} {args}",
        "fmt": "cargo fmt -- --check",
        "clippy": "cargo clippy -- -D warnings",
        "cargo-check": "cargo check",
    }
    installers = r"rustup |cargo (\+\S+ )?(install|fetch|update|generate-lockfile|--version)|rustc -"
    tests_by_content = {r"rust-toolchain(\.toml)?": r"\bpath\b"}
    install_hints = {"cargo rustc": "Install Rust, with rustup or from your distribution"}
    environment_errors = {
        r"toolchain '\S+' is not installed|requires rustc \d|rustc \S+ is not supported|feature `edition\d+`"
        r"|may not be used on the stable": "Install the Rust toolchain that the project asks for, with rustup.",
        r"linker `\S+` not found|failed to run custom build command for `[^`(]+`": (
            "Install the system package that this dependency needs."
        ),
        r"offline mode|--offline was specified": "Download the crates with `cargo fetch`.",
    }
    source_tests = {".rs": r"#\[(\w+::)?test\]|(?m:^\s*//[/!] ```)"}
    language = Language(
        key="rust",
        name="Rust",
        suffixes={".rs": "rust"},
        manifests=r"Cargo\.(toml|lock)|rust-toolchain(\.toml)?",
        script='CARGO_TARGET_DIR="$XDG_CACHE_HOME/rust-analyzer" exec rust-analyzer',
        install="rustup component add rust-analyzer rust-src",
        options={"checkOnSave": False, "cachePriming": {"enable": False}},
    )

    def check(self, project: Project) -> str | None:
        # Without --no-fail-fast, one known failure hides every later test target.
        return f"cargo test{_workspace(project)} --no-fail-fast" if project.has("Cargo.toml") else None

    def installation(self, project: Project, checks: Sequence[Check]) -> Installation:
        if not project.has("Cargo.toml"):
            return Installation()
        manifests = (file for file in project.files if name_of(file) == "Cargo.toml")
        members = (project.table(file, "package").get("name") for file in manifests)
        builds = [check.command for check in checks if check.cwd == project.folder and _BUILDS.fullmatch(check.command)]
        return Installation(
            install=["cargo fetch" if project.updating else "cargo fetch --offline 2>/dev/null || cargo fetch"],
            warm=[
                f"cargo test{_workspace(project)} --no-run",
                *builds,
                # Cargo goes by file times, so only the dependencies may stay built.
                *(f"cargo clean -p {shlex.quote(name)}" for name in members if isinstance(name, str)),
            ],
            keeps=("Cargo.lock", "target"),
            versions=["cargo --version"],
        )

    def splicer(self, name: str, keys: Sequence[str], scripts: Sequence[str]) -> Splicer | None:
        return partial(splice_toml, keys=dotted_keys(_TEST_KEYS.split())) if name == "Cargo.toml" else None

    def access(self, layout: Layout) -> Access:
        home = user_folder("CARGO_HOME", ".cargo")
        settings = _index_settings(home)
        sources = (source for source in settings.get("source", {}).values() if isinstance(source, dict))
        folders = (source.get("directory", "") for source in sources)
        named = local_paths([*folders, str(settings.get("http", {}).get("cainfo", ""))])
        is_used = any(any(layout.tree.glob("*/" * depth + "Cargo.toml")) for depth in range(3))
        own = Access(
            read=[home / "registry", home / "git/db", *named],
            env={"CARGO_HOME": str(layout.cache / "cargo"), **from_host("RUSTUP_TOOLCHAIN")},
            credentials=[home / name for name in ("credentials", "credentials.toml", "config", "config.toml")],
            seeds={"cargo": partial(_seed, home)} if is_used else {},
        )
        offline = Access(env={"CARGO_NET_OFFLINE": "true", "RUSTUP_AUTO_INSTALL": "0"})
        online = index_settings(from_host("CARGO_HTTP_CAINFO"), ["CARGO_HTTP_CAINFO"])
        return own + version_manager("RUSTUP_HOME", ".rustup") + (online if layout.network else offline)


def _workspace(project: Project) -> str:
    return " --workspace" if "workspace" in project.table("Cargo.toml") else ""


def _index_settings(home: Path) -> dict[str, Any]:
    settings = host_toml(home / "config.toml") or host_toml(home / "config")
    tables = {key: table for key, table in settings.items() if key in ("source", "registries", "registry", "http")}
    return {key: keep_keys(_INDEX_KEYS, table) for key, table in tables.items() if isinstance(table, dict)}


def _seed(users: Path, home: Path) -> None:
    """Give Cargo its own folders with links to the user's downloads, since it must write beside them."""
    import tomlkit

    # Needed offline too, since downloads are filed under the mirror's name.
    (home / "config.toml").write_text(tomlkit.dumps(_index_settings(users)), encoding="utf-8")
    for part in ("registry/cache", "registry/index"):
        link_downloads(users / part, home / part, ".crate")
    (home / "git/db").mkdir(parents=True)
    if os.access(users / "git/db", os.R_OK):
        link_each(users, home, (users / "git/db").iterdir())
