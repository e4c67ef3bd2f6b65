"""Python, under pip, uv, Poetry, PDM or Hatch."""

import keyword
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from remit.domain.check import Check
from remit.projects.definition import define
from remit.projects.ecosystems.base import Checker, Ecosystem, Installation, Language
from remit.projects.ecosystems.python import install, suite, tasks, toolchain
from remit.projects.ecosystems.python.manifests import MANIFESTS
from remit.projects.ecosystems.python.own_code import link_copies
from remit.projects.ecosystems.python.requirements import for_tests, name_in, own_name
from remit.projects.ecosystems.python.toolchain import bundled_language_server
from remit.projects.project import Project
from remit.projects.shell import Step
from remit.projects.splice import Splicer, dotted_keys, splice_ini, splice_toml
from remit.projects.tree import Tree
from remit.sandbox import venvs
from remit.sandbox.access import Access
from remit.sandbox.layout import Layout

_PYPROJECT = "pyproject.toml"


class Python(Ecosystem):
    markers = suite.MARKERS
    manifests = MANIFESTS
    install_inputs = (".python-version",)
    programs = frozenset({"python", "pytest", "coverage", "uv", "poetry", "pdm", "hatch", "mypy", "ruff"})
    toolchain = ("python3", "python", "uv", "poetry", "pdm")
    ignore_patterns = (
        *("__pycache__/", "*.pyc", "*.egg-info/", ".coverage", ".hypothesis/", ".venv/"),
        *(".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".tox/", ".pdm-python"),
    )
    downloads = ("pip", "uv", "xdg/pypoetry", "xdg/pdm")
    checkers = {
        "ruff": Checker("ruff.toml .ruff.toml", {_PYPROJECT: "tool.ruff"}, when="^(?!clean|version)"),
        "mypy": Checker("mypy.ini .mypy.ini", {_PYPROJECT: "tool.mypy", "setup.cfg": "mypy mypy-*"}),
        "pyright": Checker("pyrightconfig.json", {_PYPROJECT: "tool.pyright"}),
        "ty": Checker("ty.toml", {_PYPROJECT: "tool.ty"}, when="^check"),
        "flake8": Checker(".flake8", {"setup.cfg": "flake8"}),
        "pycodestyle": Checker(keys={"setup.cfg": "pycodestyle"}),
        "pylint": Checker("pylintrc .pylintrc", {_PYPROJECT: "tool.pylint"}),
        "black": Checker(keys={_PYPROJECT: "tool.black"}),
        "isort": Checker(".isort.cfg", {_PYPROJECT: "tool.isort", "setup.cfg": "isort"}),
        "codespell": Checker(".codespellrc", {_PYPROJECT: "tool.codespell", "setup.cfg": "codespell"}),
        "lint-imports": Checker(".importlinter", {_PYPROJECT: "tool.importlinter", "setup.cfg": "importlinter*"}),
        "pyflakes": Checker(),
        "compileall": Checker(),
        "py_compile": Checker(),
        "poe": Checker(keys={_PYPROJECT: "tool.poe"}, when="(?!)"),
    }
    hooks = {
        **dict.fromkeys(("ruff", "ruff-check", "astral-sh/ruff-action"), "ruff check --no-fix"),
        "ruff-format": "ruff format --check",
        **dict.fromkeys(("black", "psf/black"), "black --check ."),
        "isort": "isort --check .",
        "flake8": "flake8",
    }
    installers = (
        r"(python\S* -m )?(pip\d?|pipx|venv|ensurepip|virtualenv) |uv (sync|pip|venv|python|tool install|lock|cache)"
        r"|(poetry|pdm|pipenv) (install|sync|config|env|use|self)|hatch env|python\S* (-V|--version)"
    )
    tests_by_content = {r"setup\.py": r"pytest11|test_suite", r"test\w*\.py": r"\bdef test\w*\(self\)"}
    install_hints = {
        "pytest mypy ruff coverage tox nox flake8": "Install it in the project's environment (pip install {})",
        "python": "Use python3 in the check, or create a .venv",
    }
    environment_errors = {
        r"error: unrecognized arguments: |Missing required plugins|Error importing plugin|Unknown config option"
        r"|'minversion' requires pytest": "Add the pytest plugin to the project's test dependencies, or install it.",
        r"ensurepip is not\s+available": "Install Python's venv module (on Debian: apt-get install python3-venv).",
        r"pyenv: version `\S+' is not installed|requires a different Python|No interpreter found for Python": (
            "Install the version of Python that the project asks for."
        ),
    }
    installs_tools = True
    etc = ("python3*",)
    language = Language(
        key="python",
        name="Python",
        suffixes={".py": "python", ".pyi": "python"},
        manifests=r"pyproject\.toml|ty\.toml|pyrightconfig\.json|setup\.cfg|requirements.*\.txt|(uv|poetry)\.lock",
        script="exec ty server",
        install="pip install ty",
        keywords=keyword.kwlist,
        bundled=bundled_language_server,
    )

    def check(self, project: Project) -> str | None:
        if not suite.tests(project):
            return None
        if project.folder == "." and project.has_program("python") and not suite.has_src_layout(project):
            return suite.command(project, in_venv=True, editable=True)  # The same in every environment.
        plan = install.plan(project)
        return suite.command(project, in_venv=plan.environment != "path", editable=plan.editable)

    def installation(self, project: Project, checks: Sequence[Check]) -> Installation:
        known = {*self.checkers, "pytest", "coverage"} - {"compileall", "py_compile", "poe"}
        reached = [step for step in define(checks, project.tree).reached if step.cwd == project.folder]
        installation = install.installation(project, sorted(known & {step.as_module().program for step in reached}))
        # Most of a type check goes on the dependencies.
        warm = [step.command_line for step in reached if step.program == "mypy" and installation.install]
        return replace(installation, warm=warm)

    def splicer(self, name: str, keys: Sequence[str], scripts: Sequence[str]) -> Splicer | None:
        if name == _PYPROJECT:
            return partial(splice_toml, keys=dotted_keys(keys))
        return partial(splice_ini, sections=keys) if name == "setup.cfg" else None

    def access(self, layout: Layout) -> Access:
        return toolchain.access(layout)

    def carried(self, checkout: Path) -> Iterable[str]:
        yield ".venv"
        if (active := venvs.active()) and checkout in active.parents:
            yield active.relative_to(checkout).as_posix()

    def linked(self, installed: Path) -> Iterable[Path]:
        return venvs.editable_paths(installed) if venvs.is_venv(installed) else ()

    def link_own_code(self, files: Path, root: Path, tree: Tree) -> None:
        link_copies(files, root, tree)

    def as_checker(self, step: Step, project: Project) -> str | None:
        command = super().as_checker(step, project)
        if command and project.folder != "." and project.has(*self.markers):  # Only the root's .venv is on PATH.
            return f'PATH="$PWD/.venv/bin:$PATH" {command}'
        return command

    def is_workspace(self, project: Project) -> bool:
        return project.has("uv.lock")

    def task_commands(self, step: Step, project: Project) -> Sequence[str] | None:
        return tasks.task_commands(step.as_module(), project)

    def missing_dependency(self, output: str, project: Project) -> str | None:
        declared = {name_in(line) for line in for_tests(project).listed(project)} - {own_name(project)}
        missing = re.findall(r"No module named '(\w+)'", output)
        return next((name for name in missing if name_in(name) in declared), None)
