"""Finds the projects in a repository, and the commands that run their tests."""

import re
from collections.abc import Iterator

from remit.domain.check import Check
from remit.projects.commands import is_shell_utility, reachable_steps
from remit.projects.definition import program_words
from remit.projects.ecosystems import ECOSYSTEMS, is_manifest
from remit.projects.ecosystems.make import Make
from remit.projects.makefile import Makefile
from remit.projects.naming import is_named_as_test, is_test_file
from remit.projects.project import Project
from remit.projects.runners.report import runners_of
from remit.projects.shell import steps
from remit.projects.tree import join, name_of, parent, within

_MARKERS = frozenset(marker for ecosystem in ECOSYSTEMS for marker in ecosystem.markers)
_NOT_A_PROJECT = re.compile(
    r"(^|/)(\.[^/]+|node_modules|vendor|third[_-]party|_?examples?|samples?|docs?|templates?|fuzz\w*|bench\w*)/"
)
_NEEDS_NETWORK = re.compile(
    r"\b(install|sync|ci|download|get|venv|docker|docker-compose|podman|tox|nox|curl|wget|uvx?|poetry|pdm|hatch|pipenv)\b"
)
_MAX_DEPTH = 3

_GUIDES = re.compile(r"(?i)(readme|contributing|install|building|hacking|develop\w*|testing)(\.(md|rst|txt))?|justfile")
_LOCK = re.compile(r"lock|\.sum$|shrinkwrap|\.npmrc|pip\.(conf|ini)|\.yarn")


def detect_checks(root: Project) -> tuple[Check, ...]:
    """Return the root's checks, or else those of the projects below it, or else the test command that CI runs."""
    checks = (
        Check(command=command, cwd=project.folder, paths=_trigger_paths(project))
        for project, commands in checked_projects(root)
        for command in commands
    )
    return tuple(checks) or tuple(_from_ci(root))[:1]


def checked_projects(root: Project) -> Iterator[tuple[Project, list[str]]]:
    below = {
        parent(path)
        for path in root.tree.paths
        if name_of(path) in _MARKERS and 0 < path.count("/") <= _MAX_DEPTH
        if not _NOT_A_PROJECT.search(path) and not is_test_file(path)
    }
    taken: list[str] = []
    for project in (root, *map(root.at, sorted(below))):
        if not any(within(outer, project.folder) for outer in taken) and (commands := _commands(project)):
            taken.append(project.folder)
            yield project, commands


def overridden_make_check(project: Project, checks: tuple[Check, ...]) -> str | None:
    """Return the make command that an ecosystem's own check replaced, since it may test more."""
    make = Make().check(project)
    is_overridden = any(ecosystem.overrides_make and ecosystem.check(project) for ecosystem in ECOSYSTEMS)
    return make if is_overridden and all(check.command != make for check in checks) else None


def _commands(project: Project) -> list[str]:
    found = {ecosystem: command for ecosystem in ECOSYSTEMS if (command := ecosystem.check(project))}
    make = next((found.pop(ecosystem) for ecosystem in list(found) if isinstance(ecosystem, Make)), None)
    direct = list(found.values())
    if make is None or not direct:
        return [make] if make else direct
    recipe = Check(command=make, cwd=project.folder)
    if any(ecosystem.overrides_make for ecosystem in found) or not _works_offline(recipe, project):
        return direct
    # The project's own recipe is preferred, but `make check` is often only a linter.
    return [make] if make != "make check" or runners_of(recipe, project.tree) else [make, *direct]


def _works_offline(recipe: Check, project: Project) -> bool:
    commands = list(Makefile(project.tree, project.folder).commands(recipe.command.split()[1:]))
    if any(_NEEDS_NETWORK.search(command) for command in commands):
        return False
    # An install provides the tools of these ecosystems, and any other program must be there already.
    installers = (ecosystem for ecosystem in ECOSYSTEMS if ecosystem.installs_tools and project.has(*ecosystem.markers))
    provided = {name for ecosystem in installers for name in ecosystem.tool_names}
    reached = reachable_steps(recipe, project.tree)
    programs = (step for step in reached if not is_shell_utility(step) and "/" not in step.words[0])
    return all(
        project.has_program(step.words[0]) or step.program in provided or "$" in step.program for step in programs
    )


def _from_ci(root: Project) -> Iterator[Check]:
    for step in (step for job in root.jobs for step in job.steps if not step.left_out):
        for command in steps(step.script, step.cwd):
            check = Check(command=command.command_line, cwd=command.cwd)
            script = next((word for word in program_words(command) if join(command.cwd, word) in root.tree.paths), "")
            if "$" not in check.command and (is_named_as_test(script) or runners_of(check, root.tree)):
                yield check


def _trigger_paths(project: Project) -> tuple[str, ...]:
    """Return the paths whose change needs the check. Empty means all, as in a workspace, whose members share code."""
    is_linked = any(ecosystem.is_workspace(project.at(".")) for ecosystem in ECOSYSTEMS)
    return () if project.folder == "." or is_linked else (project.folder,)


def setup_files(project: Project) -> list[str]:
    """Return the files that tell a model most about the set-up, the best first."""
    own = [path for path in project.files if path in _MARKERS or _GUIDES.fullmatch(path)]
    manifests = [path for path in project.files if is_manifest(path) and not _LOCK.search(path)]
    ci = [job.source for job in project.jobs]
    return list(dict.fromkeys([*own, *ci[:6], *sorted(manifests, key=lambda path: path.count("/"))]))
