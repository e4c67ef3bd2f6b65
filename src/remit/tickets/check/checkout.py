"""The user's checkout, which may be on the very change that is being checked."""

import os
from dataclasses import dataclass
from typing import Self

from remit.domain.errors import RemitError
from remit.git import Clone, Repository
from remit.git.process import config_env
from remit.sandbox import toolchains, venvs
from remit.tickets.check.commits import Sides


@dataclass(frozen=True)
class ForeignPaths:
    """The paths that the change, or the commit that is checked out, has written since it left the target."""

    paths: frozenset[str]

    @classmethod
    async def find(cls, repo: Repository, sides: Sides) -> Self:
        changes = list(await repo.trees.changes(sides.merge_base, sides.change.commit))
        head = await repo.git.maybe("rev-parse", "-q", "--verify", "HEAD")
        if head and head != sides.change.commit:
            base = await repo.git.maybe("merge-base", sides.target.commit, head)
            changes += await repo.trees.changes(base or sides.target.commit, head)
        return cls(frozenset(change.path.casefold() for change in changes))

    def touch(self, place: str) -> bool:
        """Whether one is the place, lies in it, or is a link on the way to it."""
        folder = f"{os.path.normpath(place).casefold()}/"
        return any(f"{path}/".startswith(folder) or folder.startswith(f"{path}/") for path in self.paths)

    def require_own_python(self, repo: Repository) -> None:
        """The host asks the Python on PATH what it has installed, and that runs the `.pth` files of its venv."""
        for venv in (programs.parent for programs in toolchains.search_path()):
            if repo.root in venv.parents and venvs.is_venv(venv) and self.touch(str(venv.relative_to(repo.root))):
                raise RemitError(
                    f"the change has files in {venv}, which is on PATH, so they could run outside the sandbox.\n"
                    "Run `deactivate`, or take it off PATH, and check again."
                )


async def has_uncommitted_work(repo: Repository, commit: str) -> bool:
    """Whether the commit is checked out, with edits or new files on top of it."""
    if isinstance(repo, Clone) or await repo.find_commit("HEAD") != commit:
        return False
    # `git status` would run the user's filters, whose scripts the change may have rewritten.
    filters = {key.rpartition(".")[0] for key in repo.config if key.startswith("filter.")}
    off = [(f"{name}.{key}", "") for name in filters for key in ("clean", "process", "required")]
    git = repo.git.with_env(**config_env(off, int(os.environ.get("GIT_CONFIG_COUNT") or 0)))
    return bool(await git.maybe("status", "--porcelain", "--ignore-submodules=dirty"))
