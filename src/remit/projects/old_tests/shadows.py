"""Recognises files that would replace the runner, or hook into it."""

import re
import sys
from collections.abc import Iterable

from remit.projects.tree import Tree, join, within

_INSTALLED = re.compile(
    r"(^|/)(node_modules|\.venv|__pycache__|\.yarn/(releases|plugins)|[^/]+\.(dist|egg)-info)/"
    r"|\.pyc$|(^|/)(site|user)customize(\.py$|/)"
)
_RUNNER_MODULES = frozenset(
    {"pytest", "_pytest", "py", "pluggy", "iniconfig", "pygments", "packaging", "xdist", "execnet", "hypothesis"}
    | {"unittest", "doctest", "coverage", "nose2", "tox", "nox", "mypy", "ruff", "flake8", "pylint", "black"}
)
_MODULE = re.compile(r"(\w+)(?:\.py|(?:\.[\w-]+)?\.so|(/.*))")


def is_installed_file(path: str) -> bool:
    """Whether the file belongs to an environment, and runs before or in place of the project's own."""
    return _INSTALLED.search(path) is not None


def shadows_runner(path: str, old: Tree, new: Tree, folders: Iterable[str]) -> bool:
    """Whether an added module is found before one that Python's runners import."""
    for folder in folders:
        # The standard library comes after the folder that Python starts in. Packages come after src too.
        places = {folder: _RUNNER_MODULES | sys.stdlib_module_names, join(folder, "src"): _RUNNER_MODULES}
        for top, names in places.items():
            module = _MODULE.fullmatch(within(top, path) or "")
            if module is None or not (module[1] in names or module[1].startswith("pytest_")):
                continue
            package = join(top, module[1], "__init__.py")
            if package not in old.paths and (module[2] is None or package in new.paths or module[1] == "pytest"):
                return True
    return False
