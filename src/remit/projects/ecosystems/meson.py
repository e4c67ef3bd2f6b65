"""Meson."""

import re
from collections.abc import Sequence

from remit.domain.check import Check
from remit.projects.ecosystems.base import Installation
from remit.projects.ecosystems.cmake import BuildSystem, build_folder, has_ctest
from remit.projects.manifests import whole_file
from remit.projects.project import Project
from remit.projects.tree import name_of

_ADDS_TESTS = re.compile(r"(?m)^\s*test\s*\(")
_TESTS_OFF = re.compile(
    r"option\s*\(\s*'((?:build|enable|with)?[_-]?test(?:s|ing)?)'[^)]*value\s*:\s*(false|'disabled')"
)


class Meson(BuildSystem):
    markers = ("meson.build",)
    manifests = {"subprojects/*.wrap": whole_file}
    programs = frozenset({"meson"})
    toolchain = ("meson",)
    install_hints = {"meson ninja": "Install Meson and Ninja"}
    environment_errors = {
        r'ERROR: (Dependency "[^"]+" not found|Unknown compiler|Could not detect Ninja|Program .* not found)': (
            "Install what Meson names."
        ),
        r"Meson version is \S+ but project requires": "Install a newer Meson.",
    }
    build_lists = markers

    def check(self, project: Project) -> str | None:
        lists = [file for file in project.files if name_of(file) == "meson.build"][:60]
        if not project.has("meson.build") or not any(_ADDS_TESTS.search(project.text(file)) for file in lists):
            return None
        if has_ctest(project):  # A project that has both runs the same tests under each.
            return None
        options = project.text("meson.options") + project.text("meson_options.txt")
        switches = (f" -D{name}={'true' if off == 'false' else 'enabled'}" for name, off in _TESTS_OFF.findall(options))
        folder = build_folder(project)
        return f"meson setup {folder}{''.join(switches)} && meson test -C {folder} --print-errorlogs"

    def installation(self, project: Project, checks: Sequence[Check]) -> Installation:
        wraps = [file for file in project.files if re.fullmatch(r"subprojects/[^/]+\.wrap", file)]
        if not wraps:
            return Installation()
        # A wrap is often only the fallback for a library that the system has.
        return Installation(install=["meson subprojects download"], keeps=("subprojects",), optional=True)
