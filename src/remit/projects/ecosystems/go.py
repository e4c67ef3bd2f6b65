"""Go modules."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from remit.domain.check import Check
from remit.projects.ecosystems.base import Checker, Ecosystem, Installation, Language
from remit.projects.manifests import whole_file
from remit.projects.project import Project
from remit.projects.shell import Step
from remit.projects.user_files import config_home, host_assignments, sdk
from remit.sandbox.access import Access, from_host, index_settings
from remit.sandbox.layout import Layout

_INDEX = ("GOPROXY", "GOSUMDB", "GONOSUMDB", "GONOPROXY", "GOPRIVATE", "GOINSECURE")
_FORMATTERS = ("gofmt", "gofumpt", "goimports")


class Go(Ecosystem):
    markers = ("go.mod",)
    manifests = {"go.mod go.sum go.work go.work.sum vendor/modules.txt": whole_file}
    programs = frozenset({"go"})
    toolchain = ("go",)
    needs_marker = ("go",)
    checkers = {
        "go": Checker(when=r"^(vet|build|fmt)\b"),
        "golangci-lint": Checker(".golangci.*", when="^run"),
        "staticcheck": Checker("staticcheck.conf"),
        "revive": Checker("revive.toml"),
        **dict.fromkeys(_FORMATTERS, Checker()),
    }
    hooks = {
        "golangci/golangci-lint-action": "golangci-lint run",
        "golangci-lint": "golangci-lint run",
        "dominikh/staticcheck-action": "staticcheck ./...",
        "go-vet": "go vet ./...",
        "go-fmt": "gofmt -l .",
    }
    installers = r"go (get|install|mod download|env|version)\b"
    install_hints = {"go": "Install Go"}
    environment_errors = {
        r"requires go >= |toolchain not available|note: module requires Go|invalid go version|go: download go1": (
            "Install the version of Go that go.mod asks for."
        ),
        r"module lookup disabled|: reading file://": "Download the modules with `go mod download`.",
    }
    language = Language(
        key="go",
        name="Go",
        suffixes={".go": "go"},
        manifests=r"go\.(mod|sum|work)",
        script="exec gopls",
        install="go install golang.org/x/tools/gopls@latest",
        options={"pullDiagnostics": True},
    )

    def check(self, project: Project) -> str | None:
        return "go test ./..." if project.has("go.mod") else None

    def installation(self, project: Project, checks: Sequence[Check]) -> Installation:
        if not project.has("go.mod"):
            return Installation()
        race = " -race" * bool(re.search(r"\stest .*-race", project.text("Makefile")))
        return Installation(
            install=self._install(project),
            warm=[f"go test{race} -exec=true ./...", "go vet ./..."],  # `-exec=true` builds the tests and runs none
            versions=["go version"],
        )

    def _install(self, project: Project) -> list[str]:
        vendored = project.has("vendor/modules.txt")
        if project.updating and not project.has("go.work"):
            # `go mod tidy` would drop a requirement that no code imports yet.
            update = "go mod download && go list -mod=mod -deps -test -e ./... >/dev/null"
            return [f"{update} && go mod vendor" if vendored else update]
        # The user's own downloads are tried alone first, since a toolchain's checksum otherwise needs the network.
        fetch = "go version" if vendored else "go mod download"
        return [f"GOPROXY={shlex.quote(_downloads().as_uri())} GOSUMDB=off {fetch} 2>/dev/null || {fetch}"]

    def access(self, layout: Layout) -> Access:
        env = {"GOCACHE": str(layout.cache / "go-build"), "GOMODCACHE": str(layout.cache / "go-modules")}
        # The user's module cache serves as the first proxy, so that it can stay read-only.
        downloads = _downloads()
        chosen = {name: value for name, value in _settings().items() if name == "GOTOOLCHAIN"}
        own = sdk("GOROOT") + Access([downloads], env | chosen) + _versions(layout)
        if not layout.network:
            return own + Access(env={"GOPROXY": downloads.as_uri(), "GOSUMDB": "off"})
        settings = {name: value for name, value in _settings().items() if name in _INDEX}
        if downloads.is_dir() and "GOPROXY" in settings:  # Unset, it stays Go's own default.
            settings["GOPROXY"] = f"{downloads.as_uri()},{settings['GOPROXY']}"
        return own + index_settings(settings)

    def is_workspace(self, project: Project) -> bool:
        return project.has("go.work")

    def as_checker(self, step: Step, project: Project) -> str | None:
        if step.program in _FORMATTERS:  # They list the files that differ, and exit with 0 all the same.
            return f"! {step.program}{' -s' * ('-s' in step.words)} -l . | grep ."
        return super().as_checker(step, project)


def _versions(layout: Layout) -> Access:
    """Link each `go1.x` toolchain onto PATH, since its launcher looks in HOME, which differs in the sandbox."""
    programs = list(Path.home().glob("sdk/go1*/bin/go"))

    def link(folder: Path) -> None:
        for program in programs:
            (folder / program.parent.parent.name).symlink_to(program)

    read = [program.parent.parent for program in programs]
    return Access(read, programs=[layout.cache / "go-versions"], seeds={"go-versions": link}) if programs else Access()


def _settings() -> dict[str, str]:
    files = (Path.home() / "Library/Application Support/go/env", config_home() / "go/env")
    return host_assignments(*files) | from_host(*_INDEX, "GOPATH", "GOMODCACHE", "GOTOOLCHAIN")


def _downloads() -> Path:
    """Return the part of the user's module cache that is laid out as a module proxy."""
    settings = _settings()
    gopath = settings.get("GOPATH", "").split(os.pathsep)[0] or Path.home() / "go"
    return Path(settings.get("GOMODCACHE") or Path(gopath, "pkg/mod"), "cache/download").absolute()
