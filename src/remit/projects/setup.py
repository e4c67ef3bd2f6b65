"""Proposes how a repository is installed and built. Nothing is run."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from remit.domain.check import Check
from remit.projects.commands import is_install, is_shell_utility, reachable_steps
from remit.projects.detection import checked_projects
from remit.projects.ecosystems import ECOSYSTEMS, is_manifest
from remit.projects.ecosystems.base import Installation
from remit.projects.project import Project
from remit.projects.shell import Step, steps
from remit.projects.tree import Tree
from remit.projects.version_managers import VERSION_FILES

_INPUTS = (*VERSION_FILES, *(glob for ecosystem in ECOSYSTEMS for glob in ecosystem.install_inputs))


@dataclass(frozen=True)
class Part:
    """One part of a set-up: how the project in one folder is installed."""

    folder: str
    installation: Installation
    is_prepare: bool = False
    """It is the user's `prepare`, so everything that it makes is kept."""

    @property
    def networked(self) -> tuple[str, ...]:
        """The commands that run with network."""
        return *self.installation.tools, *self.installation.install

    def from_root(self, command: str) -> str:
        return command if self.folder == "." else f"cd {shlex.quote(self.folder)} && {{ {command}; }}"


def propose(
    root: Project, checks: Sequence[Check], derived: Sequence[Check], prepare: Sequence[str] | None
) -> tuple[Part, ...]:
    detected = list(_detected(root, checks, derived))
    if prepare is None:
        return tuple(detected)
    # What is built from the source must still be built again for each tree.
    rest = [
        replace(part, installation=replace(part.installation, install=(), rebuild=(), optional=True))
        for part in detected
        if prepare or not part.installation.tools
    ]
    own = Part(".", Installation(install=prepare), is_prepare=True)
    return tuple(filter(_has_commands, (own, *rest)))


def install_inputs(tree: Tree) -> list[str]:
    """Return the files that decide an install's result."""
    return [
        path
        for path in tree.paths
        if is_manifest(path) or any(fnmatchcase(path, glob) or fnmatchcase(path, f"*/{glob}") for glob in _INPUTS)
    ]


def only_installs(command: str) -> bool:
    """Whether a command is known to fetch dependencies and to build nothing from the source."""
    found = [step for step in steps(command, ".") if step.program not in (".", "source", "mkdir", "set", "echo")]
    return all(map(is_install, found))


def _detected(root: Project, checks: Sequence[Check], derived: Sequence[Check]) -> Iterator[Part]:
    needed = [step for check in checks for step in reachable_steps(check, root.tree)]
    optional = [step for check in derived for step in reachable_steps(check, root.tree)]
    tested = {project.folder: project for project, _ in checked_projects(root)}
    named = (step.cwd for step in (*needed, *optional) if not is_shell_utility(step))
    for folder in dict.fromkeys([".", *tested, *named]):
        project = tested.get(folder) or (root if folder == "." else root.at(folder))
        for ecosystem in ECOSYSTEMS:
            is_needed = bool(
                root.updating
                or ecosystem.tool_names & _programs(needed, folder)
                or (folder in tested and ecosystem.check(project))
                or (folder == "." and ecosystem.is_workspace(project))
            )
            # A check that the user named may reach anything at the root, by ways that cannot be followed.
            is_open = root.named and checks and folder == "."
            may_help = is_open or ecosystem.tool_names & _programs(optional, folder)
            if (is_needed or may_help) and (folder == "." or project.has(*ecosystem.markers)):
                installation = ecosystem.installation(project, [*checks, *derived])
                part = Part(folder, replace(installation, optional=installation.optional or not is_needed))
                if _has_commands(part):
                    yield part


def _programs(reached: Sequence[Step], folder: str) -> set[str]:
    here = [step for step in reached if step.cwd == folder]
    return {step.program for step in here} | {step.as_module().program for step in here}


def _has_commands(part: Part) -> bool:
    return any((part.networked, part.installation.warm, part.installation.build))
