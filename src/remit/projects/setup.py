"""Proposes how a repository is installed and built. Nothing is run."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from remit.domain.check import Check
from remit.projects.detection import checked_projects
from remit.projects.ecosystems import ECOSYSTEMS, is_manifest
from remit.projects.ecosystems.base import Installation
from remit.projects.kinds import is_install, is_plumbing, reached_by
from remit.projects.project import Project
from remit.projects.shell import Step, steps
from remit.projects.tree import Tree
from remit.projects.version_managers import VERSION_FILES

_INPUTS = (*VERSION_FILES, *(glob for ecosystem in ECOSYSTEMS for glob in ecosystem.install_inputs))


@dataclass(frozen=True)
class Part:
    """One project's installation."""

    folder: str
    how: Installation
    given: bool = False
    """It is the user's `prepare`, of which all that it makes is kept."""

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
        replace(part, how=replace(part.how, install=(), rebuild=(), optional=True))
        for part in detected
        if prepare or not part.how.tools
    ]
    return (*[Part(".", Installation(install=prepare), given=True)] * bool(prepare), *filter(_does_anything, rest))


def install_inputs(tree: Tree) -> list[str]:
    """The files that decide what an install gives."""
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
    needed, wished = ([step for check in each for step in reached_by(check, root.tree)] for each in (checks, derived))
    tested = {project.folder: project for project, _ in checked_projects(root)}
    named = (step.cwd for step in (*needed, *wished) if not is_plumbing(step))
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
            may_help = ecosystem.tool_names & _programs(wished, folder) or (root.named and checks and folder == ".")
            if (is_needed or may_help) and (folder == "." or project.has(*ecosystem.markers)):
                how = ecosystem.installation(project, [*checks, *derived])
                yield from filter(_does_anything, [Part(folder, replace(how, optional=how.optional or not is_needed))])


def _programs(reached: Sequence[Step], folder: str) -> set[str]:
    here = [step for step in reached if step.cwd == folder]
    return {step.program for step in here} | {step.as_module().program for step in here}


def _does_anything(part: Part) -> bool:
    return any((part.how.tools, part.how.install, part.how.warm, part.how.build))
