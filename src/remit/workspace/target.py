"""The target branch, and the repository's own settings on it."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from remit import projects
from remit.domain.check import Check
from remit.domain.errors import RemitError
from remit.domain.order import Order, SandboxChoice
from remit.git import Clone, Repository, Tree
from remit.sandbox.carry import without_venvs
from remit.sandbox.kinds.container import proven_image
from remit.settings import devcontainer
from remit.settings.project import ProjectSettings, parse_project

PROJECT_FILE = "remit.toml"


@dataclass(frozen=True)
class Target:
    repo: Repository
    branch: str
    tree: Tree
    settings: ProjectSettings
    withheld: Collection[str] = ()
    """Paths of the checkout that are not carried, whatever the settings say."""
    image: str | None = None
    """Where the checks will run, if in a container."""

    @classmethod
    async def find(cls, repo: Repository, named: str | None = None) -> Self:
        """By default, the branch that is checked out."""
        branch, tree = await find_branch(repo, named)
        return cls(repo, branch, tree, await read_settings(repo, branch, tree))

    @classmethod
    async def at(cls, repo: Repository, name: str, commit: str) -> Self:
        """With the commit's own settings, whatever is checked out."""
        tree = await repo.trees.list(commit)
        return cls(repo, name, tree, parse_project(tree.read(PROJECT_FILE), f"{PROJECT_FILE} on {name}"))

    @property
    def carry(self) -> tuple[str, ...]:
        return tuple(entry for entry in carry_for(self.repo, self.settings) if entry not in self.withheld)

    def checks(self) -> tuple[Check, ...]:
        """Those that remit.toml names, or else the detected ones."""
        if self.settings.checks is not None:
            return self.settings.checks
        image, prepared = proven_image(self.image) if self.image else None, self.settings.prepare is not None
        carry = without_venvs(self.repo.root, self.carry) if image else self.carry
        project = projects.Project(self.tree, self.repo.root, carry, prepared=prepared, image=image)
        return projects.usual_checks(project, self.settings.skip_checks)


async def find_branch(repo: Repository, named: str | None) -> tuple[str, Tree]:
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


async def read_settings(repo: Repository, target: str, tree: Tree) -> ProjectSettings:
    """The target's settings. Where it is checked out, the user's edits count before they are committed."""
    file = repo.root / PROJECT_FILE
    if file.is_file() and await repo.shows(target):
        return parse_project(file.read_bytes(), str(file))
    return parse_project(tree.read(PROJECT_FILE), f"{PROJECT_FILE} on {target}")


def carry_for(repo: Repository, project: ProjectSettings) -> tuple[str, ...]:
    """What remit.toml names adds to the default. Only an empty list means none."""
    return (
        ()
        if project.carry == ()
        else tuple(dict.fromkeys((*projects.default_carry(repo.root), *(project.carry or ()))))
    )


async def checkout_order(repo: Repository, sandbox: SandboxChoice) -> tuple[Order, ProjectSettings]:
    """An order for running checks on past commits, by the settings that the user has now, and not by theirs."""
    settings = parse_project(await repo.checkout_file(PROJECT_FILE), f"{repo.name}/{PROJECT_FILE}")
    carry = carry_for(repo, settings)
    files = {path: await repo.checkout_file(path) for path in devcontainer.FILES if sandbox == "container"}
    order = Order(request="", repo=repo.name, target="", sandbox=sandbox, image=devcontainer.image_in(files.get))
    return order.model_copy(update={"prepare": settings.prepare, "carry": carry}), settings
