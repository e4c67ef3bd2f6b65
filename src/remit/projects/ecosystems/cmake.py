"""CMake and CTest."""

import re
from collections.abc import Iterable, Sequence

from remit.domain.check import Check
from remit.projects.ecosystems.base import Ecosystem, Installation
from remit.projects.ecosystems.make import test_programs
from remit.projects.manifests import matching_text
from remit.projects.project import Project
from remit.projects.tree import Tree, join, name_of, parent, read_text

_FETCH = r"(?i)(?:FetchContent_Declare|CPMAddPackage)\s*\([^)]*\)"
_ADDS_TESTS = re.compile(r"(?im)^\s*(add_test|\w+_discover_tests|gtest_add_tests)\s*\(")
_TESTS_OFF = re.compile(r"""(?im)^\s*option\s*\(\s*(\w*TEST(?:S|ING)?)\s+"[^"]*"\s*(?:OFF|NO|FALSE|0)?\s*\)""")
_DOWNLOADS = '-DFETCHCONTENT_BASE_DIR="$XDG_CACHE_HOME/cmake"'


class BuildSystem(Ecosystem):
    """What CMake and Meson share."""

    outputs = ("build", "_build")
    overrides_make = True

    def test_sources(self, tree: Tree) -> Iterable[str]:
        lists = (path for path in tree.paths if name_of(path) in self.build_lists)
        words = (join(parent(path), word) for path in lists for word in re.findall(r"[\w./-]+", read_text(tree, path)))
        return test_programs(tree, words)


class CMake(BuildSystem):
    markers = ("CMakeLists.txt",)
    manifests = {"cmakelists.txt": matching_text(_FETCH)}
    programs = frozenset({"cmake", "ctest"})
    toolchain = ("cmake",)
    install_hints = {"cmake ctest": "Install CMake"}
    environment_errors = {
        r"Could NOT find \w+|Could not find a package configuration file": "Install the package that CMake names.",
        r"CMake [\d.]+ or higher is required|Compatibility with CMake < [\d.]+ has been removed": (
            "Install a version of CMake that the project takes."
        ),
        r"No CMAKE_\w+_COMPILER could be found": "Install a C and C++ compiler.",
    }
    build_lists = markers

    def check(self, project: Project) -> str | None:
        if not has_ctest(project):
            return None
        folder = build_folder(project)
        offline = f" {_DOWNLOADS} -DFETCHCONTENT_FULLY_DISCONNECTED=ON" if _fetches(project) else ""
        test = f"ctest --test-dir {folder} --output-on-failure"
        return f"{_configure(project)}{offline} && cmake --build {folder} && {test}"

    def installation(self, project: Project, checks: Sequence[Check]) -> Installation:
        if not (project.has("CMakeLists.txt") and _fetches(project)):
            return Installation()
        return Installation(install=[f"{_configure(project)} {_DOWNLOADS}"], versions=["cmake --version"])


def has_ctest(project: Project) -> bool:
    return project.has("CMakeLists.txt") and _ADDS_TESTS.search(_lists(project)) is not None


def build_folder(project: Project) -> str:
    return "_build" if project.has_folder("build") or project.has("build") else "build"


def _lists(project: Project) -> str:
    files = [file for file in project.files if name_of(file) == "CMakeLists.txt" or file.endswith(".cmake")]
    return "\n".join(map(project.text, sorted(files, key=lambda file: file.count("/"))[:60]))


def _fetches(project: Project) -> bool:
    return re.search(_FETCH, _lists(project)) is not None


def _configure(project: Project) -> str:
    switches = _TESTS_OFF.findall(project.text("CMakeLists.txt"))
    wanted = [name for name in switches if not re.search("(?i)FUZZ|CUDA|PERF|BENCH|NO_|DISABLE|SKIP|SYSTEM", name)]
    # Of BUILD_TESTS and BUILD_SLOW_TESTS, the shorter name is the suite's own switch.
    return f"cmake -S . -B {build_folder(project)}" + (f" -D{min(wanted, key=len)}=ON" if wanted else "")
