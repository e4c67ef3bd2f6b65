"""The two sides of a check, and their merge."""

import posixpath
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from remit.domain.errors import RemitError
from remit.domain.wording import headline
from remit.git import Clone, Repository, Trees, attributes
from remit.git.process import Git

_USUAL_TARGETS = ("main", "master")


@dataclass(frozen=True)
class Side:
    name: str
    commit: str

    def __str__(self) -> str:
        return self.commit[:7] if self.commit.startswith(self.name) else self.name


@dataclass(frozen=True)
class Sides:
    change: Side
    target: Side
    merge_base: str

    @classmethod
    async def find(cls, repo: Repository, ref: str, target: str | None) -> Self:
        ours, theirs = await _named(repo, target) if target else await _default_target(repo), await _named(repo, ref)
        if merge_base := await repo.git.maybe("merge-base", ours.commit, theirs.commit):
            return cls(theirs, ours, merge_base)
        if _is_shallow(repo):
            raise RemitError(
                f"this clone is shallow, and lacks the commit where {theirs} left {ours}.\n"
                "Get the history with `git fetch --unshallow`, or in CI with `fetch-depth: 0` or `GIT_DEPTH: 0`."
            )
        raise RemitError(f"{theirs} and {ours} share no history.\nName the branch that it is meant for with --target.")


@dataclass(frozen=True)
class Merge:
    """What goes through the gate: the merge on top of the target, or after a conflict the change as it stands."""

    base: str
    tree: str
    conflicts: tuple[str, ...] = ()
    base_was_target: bool = True
    """False for a commit that the target only merged. Its install would get network, though it never landed."""

    @classmethod
    async def of(cls, repo: Repository, sides: Sides) -> Self:
        trees, tip, commit = repo.trees, sides.target.commit, sides.change.commit
        for side in (sides.merge_base, tip, commit):
            await trees.complete(side)
        tree, conflicts = await trees.id(commit), tuple[str, ...]()
        if sides.merge_base != tip:
            # With the real history, since branches that merged each other have several merge bases.
            tree, conflicts = await trees.merge_commits(tip, commit, "merge.renormalize=false")
        if conflicts:
            since = await repo.git.line("rev-list", "--first-parent", "--parents", f"{sides.merge_base}..{tip}", "--")
            was_target = since.splitlines()[-1].split()[1:2] == [sides.merge_base]
            return cls(sides.merge_base, await trees.id(commit), conflicts, was_target)
        if tree == await trees.id(tip):
            raise RemitError(await _nothing_to_check(repo, sides))
        return cls(tip, tree)


async def private_copy(original: Repository, target: str, folder: Path) -> Repository:
    """A scratch copy whose git reads the target's attributes. It would otherwise read those of the checkout."""
    repo, place = await original.scratch_copy(folder), folder / "attributes"
    place.mkdir(exist_ok=True)
    for path, entry in (await repo.trees.list(target)).entries.items():
        if posixpath.basename(path) == attributes.FILE and entry.is_file and ".." not in path.split("/"):
            (place / path).parent.mkdir(parents=True, exist_ok=True)
            (place / path).write_bytes(repo.trees.blob(entry))
    repo.git = Git(place, repo.git.git_dir)
    repo.trees = Trees(repo.git, repo.lfs, repo.trees.promisors)
    return repo


async def own_commits(repo: Repository, sides: Sides) -> list[str]:
    """The messages of the change's commits, the oldest first, without merges."""
    options = ("--reverse", "--no-merges", "--no-show-signature", "-z", "--format=%B")
    listing = await repo.git("log", *options, f"{sides.target.commit}..{sides.change.commit}", "--")
    return [message.decode(errors="replace") for message in listing.split(b"\0")[:-1]]


async def _nothing_to_check(repo: Repository, sides: Sides) -> str:
    change, target = sides.change, sides.target
    cause = f"{change} has no change that {target} lacks"
    if change.name == target.name:
        cause = f"{change} is the target itself"
    advice = "Only commits are checked. Commit your work on a branch, or name one: remit check BRANCH"
    if await repo.find_commit(f"{change.commit}~"):
        short = change.commit[:7]
        advice += f"\nFor its last commit alone: remit check {short} --target {short}~"
    return f"there is nothing to check: {cause}.\n{advice}"


async def _default_target(repo: Repository) -> Side:
    if isinstance(repo, Clone) and (branch := await repo.current_branch()):
        return await _named(repo, branch)
    remote = f"refs/remotes/{repo.remote[0]}"
    default = await repo.git.maybe("symbolic-ref", "-q", f"{remote}/HEAD")
    usual = (f"{folder}/{name}" for folder in ("refs/heads", remote) for name in _USUAL_TARGETS)
    for ref in filter(None, (default, *usual)):
        if commit := await repo.git.maybe("show-ref", "--verify", "--hash", ref):
            return Side(ref.split("/", 2)[2], commit)
    raise RemitError(
        "there is no target to check against: no default branch of a remote, no main and no master.\n"
        "Name a branch or a commit with --target. In CI, fetch it first."
    )


async def _named(repo: Repository, name: str) -> Side:
    """A branch wins over a tag of the same name. In CI it may exist only as the remote's."""
    if not name or not name.isprintable():
        raise RemitError(f"{headline(repr(name), 100)} cannot name a commit.\nGive a branch, a tag or a commit's id.")
    if name == "HEAD" and (branch := await repo.current_branch()):
        name = branch
    is_id = re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", name)
    if commit := (not is_id and await repo.tip(name)) or await repo.find_commit(name):
        return Side(name, commit)
    if commit := await repo.find_commit(f"refs/remotes/{repo.remote[0]}/{name}"):
        return Side(f"{repo.remote[0]}/{name}", commit)
    advice = "See which branches there are with `git branch -a`, or get it with `git fetch`."
    if _is_shallow(repo):
        advice = (
            "This clone is shallow. Get all of it: git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'"
        )
    raise RemitError(f"{repo.name} has no commit or branch {headline(name, 100)!r}.\n{advice}")


def _is_shallow(repo: Repository) -> bool:
    return (repo.common_dir / "shallow").exists()
