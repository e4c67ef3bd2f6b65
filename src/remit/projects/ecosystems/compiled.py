"""Go and Rust, whose dependencies live in a cache outside the project."""

import os
import re
from pathlib import Path

from remit.domain.manifests import changes_dependencies
from remit.projects.ecosystems.project import Ecosystem, Project
from remit.projects.tree import encode

_GO_REQUIREMENT = re.compile(r"^(?:require)?[ \t]+(\S+) (v\S+)(?![^\n]*=>)", re.MULTILINE)


def _go_check(project: Project) -> str | None:
    return "go test ./..." if project.has("go.mod") else None


def _go_prepare(project: Project) -> str | None:
    if not project.has("go.mod"):
        return None
    if project.has("go.work"):
        return "go mod download"
    # `go mod tidy` would drop a requirement that no code imports yet.
    download = "go mod download && go list -mod=mod -deps -test -e ./... >/dev/null"
    return f"{download} && go mod vendor" if project.has("vendor/modules.txt") else download


def _go_needs_prepare(project: Project) -> bool:
    if project.has("vendor/modules.txt"):
        return False
    gopath = os.environ.get("GOPATH", "").split(os.pathsep)[0] or Path.home() / "go"
    cache = Path(os.environ.get("GOMODCACHE") or Path(gopath, "pkg/mod"))
    summed = project.text("go.sum")  # a module replaced by a folder has no sum
    wanted = [f"{m}@{v}" for m, v in _GO_REQUIREMENT.findall(project.text("go.mod")) if f"{m} {v} " in summed]
    return not all((cache / re.sub("[A-Z]", lambda c: f"!{c[0].lower()}", name)).is_dir() for name in wanted)


def _cargo_check(project: Project) -> str | None:
    if not project.has("Cargo.toml"):
        return None
    # Without --no-fail-fast, one known failure hides every later test target.
    workspace = " --workspace" if "workspace" in project.table("Cargo.toml") else ""
    return f"cargo test{workspace} --no-fail-fast"


def _cargo_prepare(project: Project) -> str | None:
    return "cargo fetch" if project.has("Cargo.toml") else None


def _cargo_needs_prepare(project: Project) -> bool:
    if not project.has("Cargo.lock"):
        manifest = encode(project.text("Cargo.toml"))
        return project.has("Cargo.toml") and changes_dependencies("Cargo.toml", None, manifest)
    if "vendored-sources" in project.text(".cargo/config.toml"):
        return False
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    cached = {crate.stem for crate in home.glob("registry/cache/*/*.crate")}
    wanted = re.findall(r'^name = "(.*)"\nversion = "(.*)"\nsource = ', project.text("Cargo.lock"), re.MULTILINE)
    return any(f"{name}-{version}" not in cached for name, version in wanted)


GO = Ecosystem(("go.mod",), _go_check, _go_prepare, _go_needs_prepare)
RUST = Ecosystem(("Cargo.toml",), _cargo_check, _cargo_prepare, _cargo_needs_prepare)
