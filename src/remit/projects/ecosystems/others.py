"""Ecosystems of which only the usual test command and the manifests are known."""

from collections.abc import Mapping

from remit.projects.ecosystems.base import Ecosystem
from remit.projects.manifests import DependencyReader, json_keys, matching_text, whole_file
from remit.projects.project import Project
from remit.projects.user_files import sdk
from remit.sandbox.access import Access
from remit.sandbox.layout import Layout


class _Minimal(Ecosystem):
    def __init__(self, marker: str, command: str, manifests: Mapping[str, DependencyReader]) -> None:
        self.markers, self.manifests, self._command = (marker,), manifests, command
        self.toolchain = (command.split()[0],)

    def check(self, project: Project) -> str | None:
        return self._command if project.has(*self.markers) else None


class _ManifestsOnly(Ecosystem):
    toolchain = ("dotnet",)
    etc = ("perl", "R", "mono")
    manifests = {
        "*.csproj *.fsproj": matching_text(r"<PackageReference\b[^>]*>"),
        "pubspec.yaml": matching_text(r"^\w*dependenc\w+:.*(?:\n(?:[ \t#].*)?)*"),
        "packages.lock.json packages.config nuget.config directory.packages.props": whole_file,
        "pubspec.lock podfile podfile.lock flake.lock .gitmodules": whole_file,
    }

    def access(self, layout: Layout) -> Access:
        return sdk("DOTNET_ROOT")


ALL = (
    _Minimal("mix.exs", "mix test", {"mix.exs": matching_text(r"\{:\w+,[^{}]*\}"), "mix.lock": whole_file}),
    _Minimal("deno.json", "deno test", {"deno.json": json_keys("imports scopes importMap"), "deno.lock": whole_file}),
    _Minimal(
        "Package.swift",
        "swift test",
        {"package.swift": matching_text(r"\.package\([^)]*\)"), "package.resolved": whole_file},
    ),
    _Minimal("build.zig", "zig build test", {}),
    _ManifestsOnly(),
)
