"""Ecosystems of which only the usual test command and the manifests are known."""

from collections.abc import Mapping

from remit.projects.ecosystems.base import Ecosystem
from remit.projects.manifests import Declared, json_keys, passages, whole
from remit.projects.project import Project
from remit.sandbox.access import Access, sdk
from remit.sandbox.layout import Layout


class _Marked(Ecosystem):
    def __init__(self, marker: str, command: str, manifests: Mapping[str, Declared]) -> None:
        self.markers, self.manifests, self._command = (marker,), manifests, command
        self.toolchain = (command.split()[0],)

    def check(self, project: Project) -> str | None:
        return self._command if project.has(*self.markers) else None


class _Unchecked(Ecosystem):
    toolchain = ("dotnet",)
    manifests = {
        "*.csproj *.fsproj": passages(r"<PackageReference\b[^>]*>"),
        "pubspec.yaml": passages(r"^\w*dependenc\w+:.*(?:\n(?:[ \t#].*)?)*"),
        "packages.lock.json packages.config nuget.config directory.packages.props": whole,
        "pubspec.lock podfile podfile.lock flake.lock .gitmodules": whole,
    }

    def access(self, layout: Layout) -> Access:
        return sdk("DOTNET_ROOT")


ALL = (
    _Marked("mix.exs", "mix test", {"mix.exs": passages(r"\{:\w+,[^{}]*\}"), "mix.lock": whole}),
    _Marked("deno.json", "deno test", {"deno.json": json_keys("imports scopes importMap"), "deno.lock": whole}),
    _Marked(
        "Package.swift", "swift test", {"package.swift": passages(r"\.package\([^)]*\)"), "package.resolved": whole}
    ),
    _Marked("build.zig", "zig build test", {}),
    _Unchecked(),
)
