"""Updates the user's checkouts of a branch when the branch moves."""

import asyncio
import os
from collections.abc import Container, Iterable, Sequence
from pathlib import Path, PurePosixPath

from remit.domain.errors import Pause
from remit.domain.wording import listed, printable
from remit.git.process import Git, GitError, Locked, Unwritable, nul_joined, nul_split
from remit.git.repository import Repository
from remit.git.trees import Change

_OPERATIONS = {"MERGE_HEAD": "merge", "CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}
_UNMERGED = ("DD", "AU", "UD", "UA", "DU", "AA", "UU")
_LOCK_WAITS = (0.1, 0.5, 2)  # An editor's `git status` holds the index for a moment.


async def require_no_overlap(repo: Repository, branch: str, changes: Sequence[Change], then: str = "resume") -> None:
    """Raises Pause if moving the branch would touch the user's uncommitted work, or a checkout could not follow."""
    for git, on_branch in await _checkouts(repo, branch):
        if busy := _operation_under_way(git, branch, on_branch):
            raise Pause(f"a {busy} of {branch} is under way in {git.cwd}.\nFinish or abort it, then {then}.")
        if not on_branch:
            continue
        if folder := _unwritable_folder(git, changes):
            raise Unwritable(folder, then=then)
        await _wait_for_index(git, then)
        status = await _status(git)
        if unmerged := [path for path, code in status.items() if code in _UNMERGED]:
            raise Pause(
                f"{git.cwd} has unresolved conflicts in {printable(listed(unmerged))}.\nResolve them, then {then}."
            )
        if overlap := await _overlap(git, changes, status):
            raise Pause(
                f"the change overlaps uncommitted or ignored files in {git.cwd}: {printable(listed(overlap))}.\n"
                f"Commit, stash or move them, then {then}."
            )


async def update_checkouts(repo: Repository, branch: str, old: str, new: str) -> None:
    """Updates files and index from `old` to `new`, and leaves everything else alone. It is safe to repeat."""
    if repo.is_remote(branch):
        return
    # After a crash, later commits may have changed some of these paths again. Those are no longer ours.
    later = await repo.trees.changes(new, f"refs/heads/{branch}")
    start = await repo.trees.replaced(old, {change.path: change.old for change in later})
    for git, on_branch in await _checkouts(repo, branch):
        if not on_branch:
            continue
        for delay in (*_LOCK_WAITS, None):
            try:
                await _stage_written(git, await repo.trees.changes(start, new))
                await git.attempt("update-index", "-q", "--ignore-submodules", "--refresh")
                await git("read-tree", "-m", "-u", start, new)
                break
            except GitError as error:
                if delay is None or not isinstance(error, Locked):
                    advice = "" if isinstance(error, Pause) else "\nClear the cause, then resume."
                    raise Pause(
                        f"the work is on {branch}, but the files in {git.cwd} could not be updated: {error}{advice}\n"
                        "Commit nothing there before that: the commit would revert the work."
                    ) from None
                await asyncio.sleep(delay)


async def was_reverted(repo: Repository, branch: str, old: str, new: str) -> bool:
    """Whether a later commit put files back as `old` has them, as any commit does from a checkout that is behind."""
    if await repo.tip(branch) == new or not await checked_out(repo, branch):
        return False
    later = {change.path: change.new for change in await repo.trees.changes(new, f"refs/heads/{branch}")}
    changes = await repo.trees.changes(old, new) if later else ()
    return any(change.path in later and later[change.path] == change.old for change in changes)


async def checked_out(repo: Repository, branch: str) -> bool:
    return any(on_branch for _, on_branch in await _checkouts(repo, branch))


async def _checkouts(repo: Repository, branch: str) -> list[tuple[Git, bool]]:
    """Returns checkouts that are on the branch or detached (as in a rebase), and whether each is on the branch."""
    if repo.is_scratch or repo.is_remote(branch):
        return []
    found = []
    for block in (await repo.git("worktree", "list", "--porcelain", "-z")).split(b"\0\0")[:-1]:
        first, *details = nul_split(block + b"\0")
        root = Path(first.removeprefix("worktree "))
        # Where the git folder lies apart, as in a submodule, git lists that in place of the checkout.
        root = repo.root if root == repo.git.git_dir else root
        on_branch = f"branch refs/heads/{branch}" in details
        if (on_branch or "detached" in details) and (root / ".git").exists():
            git = repo.git if root == repo.root else (await Repository.open(root)).git
            found.append((git, on_branch))
    return found


def _operation_under_way(git: Git, branch: str, on_branch: bool) -> str | None:
    assert git.git_dir
    for folder in ("rebase-merge", "rebase-apply"):
        name = git.git_dir / folder / "head-name"
        if name.exists() and name.read_text().strip() == f"refs/heads/{branch}":
            return "rebase"
    return next((name for file, name in _OPERATIONS.items() if on_branch and (git.git_dir / file).exists()), None)


def _unwritable_folder(git: Git, changes: Sequence[Change]) -> Path | None:
    """git replaces a file and does not write into it, so only folders matter."""
    assert git.git_dir
    nearest = {next(filter(Path.is_dir, (git.cwd / change.path).parents)) for change in changes}
    return next((folder for folder in (git.git_dir, *sorted(nearest)) if not os.access(folder, os.W_OK)), None)


async def _wait_for_index(git: Git, then: str) -> None:
    assert git.git_dir
    lock, waits = git.git_dir / "index.lock", list(_LOCK_WAITS)
    while lock.exists():
        if not waits:
            raise Locked(lock, then)
        await asyncio.sleep(waits.pop(0))


async def _status(git: Git) -> dict[str, str]:
    """The two-letter status of each tracked file that has one."""
    status = await git("status", "--porcelain", "-z", "--no-renames", "--untracked-files=no", "--ignore-submodules")
    return {line[3:]: line[:2] for line in nul_split(status)}


async def _overlap(git: Git, changes: Sequence[Change], dirty: Container[str]) -> list[str]:
    # `git status` is silent on files marked assume-unchanged or skip-worktree.
    marked = {line[2:] for line in nul_split(await git("ls-files", "-v", "-z")) if not line.startswith("H")}
    removed = {change.path for change in changes if change.new is None}
    overlap = set()
    for change in changes:
        if change.path in dirty:
            overlap.add(change.path)
        elif change.old is None:
            overlap.update(set(_obstacles(git.cwd, change.path)) - removed)
        elif change.path in marked and await _blob_on_disk(git, change.path) not in (None, change.old.id):
            overlap.add(change.path)
    return sorted(overlap)


def _obstacles(root: Path, path: str) -> Iterable[str]:
    """Returns what is on disk where a new file is to go. Reading the disk finds ignored files too."""
    for parent in reversed(PurePosixPath(path).parents[:-1]):
        if (root / parent).is_symlink() or (root / parent).is_file():
            return [str(parent)]
    destination = root / path
    if destination.is_dir() and not destination.is_symlink():
        return (
            str(file.relative_to(root)) for file in destination.rglob("*") if file.is_symlink() or not file.is_dir()
        )
    return [path] if os.path.lexists(destination) else []


async def _stage_written(git: Git, changes: Sequence[Change]) -> None:
    """Stages files that an interrupted update already wrote, which git would take for the user's edits."""
    suspects = set(nul_split(await git("diff-files", "--name-only", "-z", "--ignore-submodules")))
    written = [
        change.path
        for change in changes
        if change.new
        and (change.path in suspects or change.old is None)
        and await _blob_on_disk(git, change.path) == change.new.id
    ]
    if written:
        await git("update-index", "--add", "-z", "--stdin", input=nul_joined(written))


async def _blob_on_disk(git: Git, path: str) -> str | None:
    return await git.line("hash-object", "--", path) if (git.cwd / path).is_file() else None
