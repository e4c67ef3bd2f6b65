"""Finds a repository's checks, and the commands that install what they need."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from remit.domain.check import Check
from remit.projects.ecosystems.compiled import GO, RUST
from remit.projects.ecosystems.node import NODE
from remit.projects.ecosystems.project import Ecosystem, Project
from remit.projects.ecosystems.python import PYTHON
from remit.projects.makefile import MAKEFILES, Makefile
from remit.projects.naming import is_test_file
from remit.projects.tree import Tree, name_of, parent, within


def _marked_by(marker: str, command: str) -> Ecosystem:
    return Ecosystem((marker,), lambda project: command if project.has(marker) else None)


_ECOSYSTEMS = (
    PYTHON,
    NODE,
    GO,
    RUST,
    _marked_by("pom.xml", "mvn --offline --batch-mode test"),
    _marked_by("gradlew", "./gradlew --offline test"),
    _marked_by(".rspec", "bundle exec rspec"),
    _marked_by("mix.exs", "mix test"),
    _marked_by("deno.json", "deno test"),
    _marked_by("Package.swift", "swift test"),
    _marked_by("build.zig", "zig build test"),
)
_MARKERS = frozenset(MAKEFILES).union(*(ecosystem.manifests for ecosystem in _ECOSYSTEMS))
_NOT_OURS = re.compile(r"(^|/)(\.[^/]+|node_modules|vendor|third[_-]party|examples?|samples?|docs?|templates?)/")
_NEEDS_NETWORK = re.compile(
    r"\b(install|sync|ci|download|venv|docker|docker-compose|podman|tox|nox|curl|uvx?|poetry)\b"
)
_DEEPEST = 3


def detect_checks(tree: Tree, checkout: Path) -> tuple[Check, ...]:
    """The root's checks or, if it has none, those of the projects below it."""
    return tuple(
        Check(command=command, cwd=project.folder, paths=_watched(project))
        for project, commands in _checked_projects(tree, checkout)
        for command in commands
    )


def detect_prepare(tree: Tree, checkout: Path) -> tuple[str, ...]:
    """Commands, run at the root, that install the dependencies and bring lock files up to date."""
    return tuple(
        command if project.folder == "." else f"(cd {shlex.quote(project.folder)} && {command})"
        for project in _installed_projects(tree, checkout)
        for ecosystem in _ECOSYSTEMS
        if (command := ecosystem.prepare(project))
    )


def needs_prepare(tree: Tree, checkout: Path) -> bool:
    """Whether even the unchanged project lacks something that its checks need."""
    projects = _installed_projects(tree, checkout)
    return any(ecosystem.needs_prepare(project) for project in projects for ecosystem in _ECOSYSTEMS)


def _commands(project: Project) -> list[str]:
    direct = [command for ecosystem in _ECOSYSTEMS if (command := ecosystem.check(project))]
    makefile = Makefile(project.tree, project.folder)
    goal = next(filter(makefile.has_target, ("test", "check")), None)
    if goal is None:
        return direct
    # The project's own recipe knows best, unless it could not work offline.
    online = any(_NEEDS_NETWORK.search(command) for command in makefile.commands([goal]))
    if direct and online:
        return direct
    return [f"make {goal}", *(direct if goal == "check" and not _runs_tests(makefile) else ())]


def _runs_tests(makefile: Makefile) -> bool:
    """`make check` is as often a linter alone."""
    return any(re.search("test|jest|mocha", command) for command in makefile.commands(["check"]))


def _checked_projects(tree: Tree, checkout: Path) -> Iterator[tuple[Project, list[str]]]:
    below = {
        parent(path)
        for path in tree.paths
        if name_of(path) in _MARKERS and 0 < path.count("/") <= _DEEPEST
        if not _NOT_OURS.search(path) and not is_test_file(path)
    }
    taken: list[str] = []
    for folder in (".", *sorted(below)):
        project = Project(tree, checkout, folder)
        if not any(within(outer, folder) for outer in taken) and (commands := _commands(project)):
            taken.append(folder)
            yield project, commands


def _installed_projects(tree: Tree, checkout: Path) -> list[Project]:
    below = [project for project, _ in _checked_projects(tree, checkout) if project.folder != "."]
    return [Project(tree, checkout), *below]


def _watched(project: Project) -> tuple[str, ...]:
    """Members of a workspace use each other's code, so a change anywhere concerns them all."""
    root = Project(project.tree, project.checkout)
    is_linked = root.has("go.work", "pnpm-workspace.yaml", "uv.lock") or "workspaces" in root.table("package.json")
    return () if project.folder == "." or is_linked else (project.folder,)
