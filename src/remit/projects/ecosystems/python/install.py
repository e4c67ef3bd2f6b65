"""Which environment a Python project's checks use, and the commands that make it."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from remit.projects.ecosystems.base import Installation
from remit.projects.ecosystems.python import building, interpreter, suite
from remit.projects.ecosystems.python.requirements import (
    Requirements,
    as_in_ci,
    extras_of,
    for_tests,
    for_tool,
    groups_of,
)
from remit.projects.project import Project
from remit.sandbox import venvs
from remit.sandbox.access import host_text

_PYTHON = ".venv/bin/python"
_PIP = f"{_PYTHON} -m pip install -q"
_MANAGERS = '"$XDG_CACHE_HOME/python-tools"'


@dataclass(frozen=True)
class Plan:
    environment: Literal["users", "path", "new"]
    """The user's .venv, the Python on PATH, or one that Remit makes."""
    editable: bool
    """The environment is known to import the project from the tree."""
    on_path: interpreter.Interpreter = interpreter.Interpreter("python3")  # noqa: RUF009 (it is frozen)
    optional: bool = False
    """The Python on PATH has every requirement too."""


def plan(project: Project) -> Plan:
    folder, runner = project.checkout / project.folder, ["pytest"] * suite.uses_pytest(project)
    venv = project.installed(".venv")
    if venv and (project.named or not runner or _has_pytest(venv)):
        return Plan("users", venvs.installs_editable(venv, folder))
    if project.prepared:
        return Plan("path", editable=False)
    declared = as_in_ci(project).listed(project)
    is_installable = building.is_package(project) or bool(project.table("pyproject.toml", "project"))
    if not (declared or is_installable or _manager(project)):
        return Plan("path", editable=False)
    on_path = interpreter.on_path(project)
    has_runner = not project.updating and all(map(on_path.satisfies, runner))
    if has_runner and on_path.prefix and venvs.installs_editable(on_path.prefix, folder):
        return Plan("path", True, on_path)
    is_enough = has_runner and all(map(on_path.satisfies, declared))
    # A check that the user named is not told where a src layout is, so that needs an install.
    must_install = building.is_package(project) or (project.named and is_installable and suite.has_src_layout(project))
    if is_enough and not (must_install or _manager(project)):
        return Plan("path", False, on_path)
    optional = is_enough and not building.is_built(project)
    return Plan("new", building.is_package(project) and not optional, on_path, optional)


def installation(project: Project, tools_used: Sequence[str]) -> Installation:
    """Return how to install the project. `tools_used` are the Python tools that the checks run."""
    chosen = plan(project)
    python = interpreter.name_on_path(project) if chosen.environment == "path" else _PYTHON
    build = [building.build(project, python)] * building.is_built(project)
    if chosen.environment == "path" or (chosen.environment == "users" and not project.updating):
        # A pip that is added here is lost with its view, so the build tools include their own.
        tools = [f"{_with_pip(python)} && {command}" for command in building.get_tools(project, python, "pip") if build]
        return Installation(tools=tools, build=build, optional=True)
    base = interpreter.chosen_for(project, chosen.on_path)
    commands = list(_install(project, base if chosen.environment == "new" else None, tools_used))
    is_package = building.is_package(project)
    if is_package:
        commands += (command if build else f"{command} || true" for command in building.get_tools(project, python))
    return Installation(
        install=commands,
        build=build,
        rebuild=[building.reinstall(project, python)] * is_package,
        generates=r".*\.(py|so)",
        keeps=(".venv",),
        optional=chosen.optional,
        versions=[shlex.join([base.program, "--version"])] if base else (),
    )


def _install(project: Project, base: interpreter.Interpreter | None, tools_used: Sequence[str]) -> Iterator[str]:
    """Yield the install commands. With no `base`, an existing .venv is used, or the manager finds a Python."""
    python = shlex.quote(base.program) if base else "python3"
    manager, wanted, minimal = _manager(project), as_in_ci(project), for_tests(project)
    runner = ["pytest"] * (suite.uses_pytest(project) or "pytest" in tools_used)
    if manager and not project.has_program(manager):
        yield (
            f"{python} -m venv {_MANAGERS} && {_MANAGERS}/bin/pip install -q {manager}"
            f" && mkdir -p {_MANAGERS}/on-path && ln -sf ../bin/{manager} {_MANAGERS}/on-path/"
        )
    if manager == "uv":
        sync = "uv sync --inexact" + (f" --python {python}" if base else "") + " --frozen" * (not project.updating)
        is_workspace = bool(project.table("pyproject.toml", "tool", "uv", "workspace"))
        yield _sync(sync + " --all-packages" * is_workspace, "--extra", "--group", wanted, project)
    else:
        yield f"test -x {_PYTHON} || {python} -m venv {'--clear ' * bool(base)}.venv"
    if manager == "poetry":
        sync = _sync("poetry install", "--extras", "--with", wanted, project)
        yield f"export VIRTUAL_ENV=$PWD/.venv; {sync} || (poetry lock && {sync})"
    elif manager == "pdm":
        sync = _sync("pdm install" if project.updating else "pdm sync", "--with", "--with", wanted, project)
        yield f"export VIRTUAL_ENV=$PWD/.venv; {sync} || pdm install"
    yield _with_pip(_PYTHON)
    if manager:
        # These leave what the lock file has as it is, and add what it lacks.
        if loose := [*runner, *Requirements(files=wanted.files, packages=wanted.packages).arguments(project)]:
            yield f"{_PIP} {shlex.join(loose)} || true"
    elif arguments := [*wanted.arguments(project), *runner]:
        fallback = [*minimal.arguments(project), *runner]
        retry = f" || {_PIP} {shlex.join(fallback)}" if fallback and fallback != arguments else ""
        yield f"{_PIP} {shlex.join(arguments)}{retry}"
    for program in (tool for tool in tools_used if tool != "pytest"):  # One that fails only leaves its check out.
        yield f"test -x .venv/bin/{program} || {_PIP} {shlex.join(for_tool(project, program))} || true"
    # Last, since a tool may have brought in a released copy of this very project.
    extras = [name for name in dict.fromkeys(wanted.extras) if name in extras_of(project) and not manager]
    itself = f"{_PIP} {'--no-deps ' * bool(manager)}-e " + shlex.quote(f".[{','.join(extras)}]" if extras else ".")
    if building.is_package(project):
        yield itself
    elif suite.has_src_layout(project) and project.table("pyproject.toml", "project"):
        yield f"{itself} || true"


def _sync(command: str, extra: str, group: str, wanted: Requirements, project: Project) -> str:
    in_poetry = project.table("pyproject.toml", "tool", "poetry", "group")
    groups = [*wanted.groups, *(name for name in ("test", "tests", "testing") if name in in_poetry)]
    words = [word for name in dict.fromkeys(wanted.extras) if name in extras_of(project) for word in (extra, name)]
    declared = {*groups_of(project), *in_poetry}
    words += [word for name in dict.fromkeys(groups) if name in declared for word in (group, name)]
    return f"{command} {shlex.join(words)}".rstrip()


def _manager(project: Project) -> str | None:
    unlocked = "poetry" if project.table("pyproject.toml", "tool", "poetry", "dependencies") else None
    return next((tool for tool in ("uv", "poetry", "pdm") if project.has(f"{tool}.lock")), unlocked)


def _with_pip(python: str) -> str:
    return f"({python} -c 'import pip' 2>/dev/null || {python} -m ensurepip >/dev/null)"


def _has_pytest(venv: Path) -> bool:
    folders = (*venv.glob("lib/*/site-packages"), *venvs.editable_paths(venv))
    inherits = "system-site-packages = true" in host_text(venv / "pyvenv.cfg")
    return inherits or any((folder / "_pytest").is_dir() for folder in folders)
