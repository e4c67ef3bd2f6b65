"""Cargo."""

import os
import re
import shlex
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from remit.domain.check import Check
from remit.projects.ecosystems.base import Checker, Ecosystem, Installation
from remit.projects.manifests import toml_keys, whole
from remit.projects.project import Project
from remit.projects.splice import Settings, Splicer, dotted_keys, splice_toml
from remit.projects.tree import name_of
from remit.sandbox.access import (
    Access,
    from_host,
    host_toml,
    index_settings,
    link_downloads,
    local_paths,
    only,
    user_folder,
    version_manager,
)
from remit.sandbox.layout import Layout

_TABLES = "dependencies dev-dependencies dev_dependencies build-dependencies build_dependencies"
_DECLARED = f"{_TABLES} patch replace workspace.dependencies " + " ".join(f"target.*.{it}" for it in _TABLES.split())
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
        "cargo.lock": whole,
    }
    install_inputs = ("rust-toolchain", "rust-toolchain.toml")
    programs = frozenset({"cargo"})
    toolchain = ("cargo",)
    marker_readers = ("cargo",)
    outputs = ("target",)
    checkers = {
        "cargo": Checker(
            r"^(\+\S+ )?(fmt|clippy|check|build|doc)\b",
            "rustfmt.toml .rustfmt.toml clippy.toml .clippy.toml",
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
    fixes = {"cargo rustc": "Install Rust, with rustup or from your distribution"}
    faults = {
        r"toolchain '\S+' is not installed|requires rustc \d|rustc \S+ is not supported|feature `edition\d+`"
        r"|may not be used on the stable": "Install the Rust toolchain that the project asks for, with rustup.",
        r"linker `\S+` not found|failed to run custom build command for `[^`(]+`": (
            "Install the system package that this dependency needs."
        ),
        r"offline mode|--offline was specified": "Download the crates with `cargo fetch`.",
    }
    source_tests = {".rs": r"#\[(\w+::)?test\]|(?m:^\s*//[/!] ```)"}

    def check(self, project: Project) -> str | None:
        # Without --no-fail-fast, one known failure hides every later test target.
        return f"cargo test{_workspace(project)} --no-fail-fast" if project.has("Cargo.toml") else None

    def installation(self, project: Project, checks: Sequence[Check]) -> Installation:
        if not project.has("Cargo.toml"):
            return Installation()
        members = (project.table(file, "package").get("name") for file in project.files if _is_manifest(file))
        builds = [it.command for it in checks if it.cwd == project.folder and _BUILDS.fullmatch(it.command)]
        return Installation(
            install=["cargo fetch" if project.updating else "cargo fetch --offline 2>/dev/null || cargo fetch"],
            warm=[
                f"cargo test{_workspace(project)} --no-run",
                *builds,
                # Cargo goes by file times, so only the dependencies may stay built.
                *(f"cargo clean -p {shlex.quote(name)}" for name in members if isinstance(name, str)),
            ],
            makes=("Cargo.lock", "target"),
            versions=["cargo --version"],
        )

    def splicer(self, name: str, settings: Settings, scripts: Sequence[str]) -> Splicer | None:
        return partial(splice_toml, keys=dotted_keys(_TEST_KEYS)) if name == "Cargo.toml" else None

    def access(self, layout: Layout) -> Access:
        home = user_folder("CARGO_HOME", ".cargo")
        settings = _index_settings(home)
        sources = (it.get("directory", "") for it in settings.get("source", {}).values() if isinstance(it, dict))
        named = local_paths([*sources, str(settings.get("http", {}).get("cainfo", ""))])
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


def _is_manifest(file: str) -> bool:
    return name_of(file) == "Cargo.toml"


def _workspace(project: Project) -> str:
    return " --workspace" if "workspace" in project.table("Cargo.toml") else ""


def _index_settings(home: Path) -> dict[str, Any]:
    settings = host_toml(home / "config.toml") or host_toml(home / "config")
    tables = ("source", "registries", "registry", "http")
    return {key: only(_INDEX_KEYS, it) for key, it in settings.items() if key in tables and isinstance(it, dict)}


def _seed(users: Path, home: Path) -> None:
    """Cargo must write beside its downloads, so it gets its own folders, with links to the user's files."""
    import tomlkit

    # Needed offline too, since downloads are filed under the mirror's name.
    (home / "config.toml").write_text(tomlkit.dumps(_index_settings(users)), encoding="utf-8")
    for part in ("registry/cache", "registry/index"):
        link_downloads(users / part, home / part, ".crate")
    (home / "git/db").mkdir(parents=True)
    if os.access(users / "git/db", os.R_OK):
        for repository in (users / "git/db").iterdir():
            (home / "git/db" / repository.name).symlink_to(repository)
