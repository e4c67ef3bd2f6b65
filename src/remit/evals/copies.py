"""A task's repository as an agent gets it: the base commit, some history before it, and none after."""

import asyncio
import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from remit.evals.cases import Case
from remit.git import Repository, lfs
from remit.git.process import Git
from remit.git.submodules import source_of
from remit.git.trees import REMIT_IDENTITY
from remit.sandbox import carry, remove_tree, venvs

BRANCH = "main"

_DEPTH = 50
# The user's own hooks, filters and signing key have no part in a copy.
_LOCAL = "[commit]\ngpgsign = false\n[core]\nhooksPath = .git/hooks\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"
_ALONE = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", **REMIT_IDENTITY}


async def make_copy(case: Case, root: Path) -> Repository:
    remove_tree(root)
    if case.source:
        await _clone(case.source, case.base, root)
    else:
        await _from_files(case.task.files, root)
    return await Repository.open(root)


async def fetch(git: Git, source: Repository, commit: str, depth: int = 1) -> None:
    """Only what the commit reaches comes along, where a clone would share or link the whole object store."""
    if source.trees.promisors:  # A partial clone lacks the files of older commits.
        await source.trees.complete(commit)
        depth = 1
    quiet = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
    await git.with_env(GIT_ALLOW_PROTOCOL="file")(
        "-c", "protocol.version=2", "fetch", *quiet, f"--depth={depth}", str(source.common_dir), commit
    )
    if source.lfs.is_used:
        assert git.git_dir
        for pointer in await lfs.pointers(source, (await source.trees.list(commit)).entries.values()):
            if content := source.lfs.find(pointer):
                (place := pointer.place_in(git.git_dir / "lfs")).parent.mkdir(parents=True, exist_ok=True)
                await asyncio.to_thread(shutil.copyfile, content, place)


async def carry_over(source: Repository, copy: Repository, entries: Sequence[str]) -> None:
    """Give the copy the source's installed dependencies, with editable installs pointed at the copy."""
    for entry in entries:
        theirs, ours = carry.source_of(source.root, entry), copy.root / entry
        # An old commit may have a link, or files of its own, on the way there.
        if theirs and not os.path.lexists(ours) and ours.resolve() == ours:
            await asyncio.to_thread(_duplicate, theirs, ours, {theirs: ours, source.root: copy.root})


def _duplicate(theirs: Path, ours: Path, moves: Mapping[Path, Path]) -> None:
    ours.parent.mkdir(parents=True, exist_ok=True)
    if theirs.is_dir():
        shutil.copytree(theirs, ours, symlinks=True)
    else:
        shutil.copy2(theirs, ours)
    if venvs.is_venv(ours):
        venvs.repoint(ours, moves)


async def _init(root: Path, format: str = "sha1") -> Git:
    root.mkdir(parents=True, exist_ok=True)
    await Git(root, env=_ALONE)("init", "--quiet", "--template=", f"--object-format={format}", "-b", BRANCH)
    with (root / ".git/config").open("a") as config:
        config.write(_LOCAL)
    return Git(root, root / ".git")


async def _clone(source: Repository, commit: str, root: Path) -> None:
    git = await _init(root, source.object_format)
    await fetch(git, source, commit, _DEPTH)
    await git.with_env(**_ALONE)("reset", "--quiet", "--hard", commit)
    for path, entry in (await source.trees.list(commit)).entries.items():
        if entry.is_submodule and isinstance(inner := await source_of(source, commit, path, entry.id), Repository):
            await _clone(inner, entry.id, root / path)


async def _from_files(files: Mapping[str, str], root: Path) -> None:
    git = (await _init(root)).with_env(**_ALONE)
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(content.encode())
        (root / path).chmod(0o755 if content.startswith("#!") else 0o644)
    await git("add", "--force", "--all")
    await git("commit", "--quiet", "-m", "Start")
