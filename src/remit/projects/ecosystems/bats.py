"""Shell projects, tested with bats."""

import shlex

from remit.projects.ecosystems.base import Checker, Ecosystem
from remit.projects.project import Project
from remit.projects.tree import parent

_NOT_TESTS = {"fixtures", "libs", "vendor", "bats"}
_OWN_COPIES = ("test/bats/bin/bats", "test/libs/bats/bin/bats", "tests/bats/bin/bats")


class Bats(Ecosystem):
    toolchain = ("bats",)
    checkers = {"shellcheck": Checker(".shellcheckrc"), "shfmt": Checker(when=r"-d\b|--diff")}
    install_hints = {"bats": "Install bats (on Debian: apt-get install bats)"}

    def check(self, project: Project) -> str | None:
        folders = {parent(file) for file in project.own_files if file.endswith(".bats") and file.count("/") < 3}
        own = [folder for folder in sorted(folders) if _NOT_TESTS.isdisjoint(folder.split("/"))]
        if not own:
            return None
        # A submodule's files are not in the tree, but its folder is.
        program = next((copy for copy in _OWN_COPIES if project.has(copy, copy.removesuffix("/bin/bats"))), "bats")
        return shlex.join([program, *own])
