"""Copies a task's repository for an agent: the base commit, some history before it, and none after."""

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
# The user's own hooks, filters and signing key must not apply to a copy.
_CONFIG = "[commit]\ngpgsign = false\n[core]\nhooksPath = .git/hooks\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"
_ISOLATED_ENV = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", **REMIT_IDENTITY}


async def make_copy(case: Case, root: Path) -> Repository:
    remove_tree(root)
    if case.source:
        await _clone(case.source, case.base, root)
    else:
        await _from_files(case.task.files, root)
    return await Repository.open(root)


async def fetch(git: Git, source: Repository, commit: str, depth: int = 1) -> None:
    """Fetches only what the commit reaches. A clone would share or link the whole object store."""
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


async def copy_dependencies(source: Repository, copy: Repository, entries: Sequence[str]) -> None:
    """Gives the copy the source's installed dependencies, with editable installs pointed at the copy."""
    for entry in entries:
        original, target = carry.source_of(source.root, entry), copy.root / entry
        # An old commit may have a link, or files of its own, along that path.
        if original and not os.path.lexists(target) and target.resolve() == target:
            await asyncio.to_thread(_copy_entry, original, target, {original: target, source.root: copy.root})


def _copy_entry(original: Path, target: Path, moves: Mapping[Path, Path]) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if original.is_dir():
        shutil.copytree(original, target, symlinks=True)
    else:
        shutil.copy2(original, target)
    if venvs.is_venv(target):
        venvs.repoint(target, moves)


async def _init(root: Path, format: str = "sha1") -> Git:
    root.mkdir(parents=True, exist_ok=True)
    await Git(root, env=_ISOLATED_ENV)("init", "--quiet", "--template=", f"--object-format={format}", "-b", BRANCH)
    with (root / ".git/config").open("a") as config:
        config.write(_CONFIG)
    return Git(root, root / ".git")


async def _clone(source: Repository, commit: str, root: Path) -> None:
    git = await _init(root, source.object_format)
    await fetch(git, source, commit, _DEPTH)
    await git.with_env(**_ISOLATED_ENV)("reset", "--quiet", "--hard", commit)
    for path, entry in (await source.trees.list(commit)).entries.items():
        if entry.is_submodule and isinstance(submodule := await source_of(source, commit, path, entry.id), Repository):
            await _clone(submodule, entry.id, root / path)


async def _from_files(files: Mapping[str, str], root: Path) -> None:
    git = (await _init(root)).with_env(**_ISOLATED_ENV)
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(content.encode())
        (root / path).chmod(0o755 if content.startswith("#!") else 0o644)
    await git("add", "--force", "--all")
    await git("commit", "--quiet", "-m", "Start")
