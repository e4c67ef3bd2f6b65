"""make, and the C toolchain."""

import re
from collections.abc import Iterable, Iterator, Sequence

from remit.projects.ecosystems.base import Checker, Ecosystem
from remit.projects.makefile import MAKEFILES, Makefile
from remit.projects.manifests import whole_file
from remit.projects.project import Project
from remit.projects.shell import Step
from remit.projects.tree import Tree, read_text
from remit.sandbox.access import Access, from_host
from remit.sandbox.layout import Layout

_SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx")
_NAMED_AS_TEST = re.compile(r"(?i)(^|/)(unit)?test[\w-]*\.\w+$|tests?\.\w+$")


class Make(Ecosystem):
    markers = MAKEFILES
    toolchain = ("make", "cc", "c++")
    needs_marker = ("make",)
    manifests = {"conanfile.txt conan.lock vcpkg.json": whole_file}
    checkers = {
        "clang-format": Checker(".clang-format", when="--dry-run|-n\\b"),
        "clang-tidy": Checker(".clang-tidy"),
        "cppcheck": Checker(),
    }
    installers = r"(sudo )?(apt|apt-get|dnf|yum|apk|brew|pacman|add-apt-repository|dpkg) |make (deps|install|setup)"
    install_hints = {
        "make cc gcc g++ c++ clang": "Install make and a C compiler (on Debian: apt-get install build-essential)"
    }
    environment_errors = {
        r"cannot find -l\w+|Package '?[\w.+-]+'?,? .*(was )?not found|fatal error: \S+/\S+\.h(pp)?: No such file": (
            "Install the development package of the library that it names."
        ),
        r"command '\S*(gcc|cc|clang)' failed: No such file|Python\.h: No such file": (
            "Install a C compiler and the headers (on Debian: apt-get install build-essential python3-dev)."
        ),
    }

    def check(self, project: Project) -> str | None:
        makefile = Makefile(project.tree, project.folder)
        targets = {name for rule in makefile.statements for name in makefile.targets_of(rule)}
        return next((f"make {goal}" for goal in ("test", "check", "tests") if goal in targets), None)

    def goals(self, step: Step, project: Project) -> Sequence[str]:
        return [word for word in step.operands("-C", "-f") if "=" not in word] if step.program == "make" else ()

    def access(self, layout: Layout) -> Access:
        return Access(env=from_host("CC", "CXX", "SDKROOT", "DEVELOPER_DIR", "PKG_CONFIG_PATH"))

    def test_sources(self, tree: Tree) -> Iterable[str]:
        needed, _ = Makefile(tree, ".").reach(["test", "check", "tests"])
        stems = (re.sub(r"\.\w+$", "", name.removeprefix("./")) for name in needed)
        return test_programs(tree, (stem + suffix for stem in stems for suffix in _SOURCE_SUFFIXES))


def test_programs(tree: Tree, paths: Iterable[str]) -> Iterator[str]:
    """Yield the C sources that are named as tests and define `main` or a test, unlike `latest.c`."""
    for path in paths:
        if path in tree.paths and path.endswith(_SOURCE_SUFFIXES) and _NAMED_AS_TEST.search(path):
            yield from [path] if re.search(r"\bmain\s*\(|\bTEST\w*\s*\(", read_text(tree, path)) else ()
