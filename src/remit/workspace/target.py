"""The target branch, and the repository's own settings on it."""

from remit import projects
from remit.domain.check import Check
from remit.domain.errors import RemitError
from remit.git import Clone, Repository, Tree
from remit.settings.project import Project, parse_project

PROJECT_FILE = "remit.toml"


async def find_target(repo: Repository, named: str | None) -> tuple[str, Tree]:
    target = named or await repo.current_branch()
    if target is None:
        if isinstance(repo, Clone):
            raise RemitError(f"{repo.name} has no default branch.\nPush one, or name the target with --target BRANCH.")
        raise RemitError("no branch is checked out.\nSwitch to one, or name the target with --target BRANCH.")
    tip = await repo.tip(target)
    if tip is None and named:
        raise RemitError(f"{repo.name} has no branch {named!r}.\nSee which there are with `git branch`.")
    if tip is None:
        raise RemitError(
            f"{target} has no commit yet, so there is nothing to build on.\n"
            'Commit your files, or start with `git commit --allow-empty -m "Start"`.'
        )
    return target, await repo.trees.list(tip)


async def read_project(repo: Repository, target: str, tree: Tree) -> Project:
    """The target's settings. Where it is checked out, the user's edits count before they are committed."""
    file = repo.root / PROJECT_FILE
    if file.is_file() and await repo.current_branch() == target:
        return parse_project(file.read_bytes(), str(file))
    return parse_project(tree.read(PROJECT_FILE), f"{PROJECT_FILE} on {target}")


def carry_for(repo: Repository, project: Project) -> tuple[str, ...]:
    """What remit.toml names adds to the default. Only an empty list means none."""
    return (
        ()
        if project.carry == ()
        else tuple(dict.fromkeys((*projects.default_carry(repo.root), *(project.carry or ()))))
    )


def detected_checks(repo: Repository, project: Project, tree: Tree) -> tuple[Check, ...]:
    found = projects.Project(tree, repo.root, carry_for(repo, project), prepared=project.prepare is not None)
    return projects.usual_checks(found, project.skip_checks)
