"""Finds a submodule's commit: in the user's own copy, or else at the address that the target gives."""

import hashlib
import os
from dataclasses import dataclass

from remit.git.clone import Clone
from remit.git.locking import heartbeat_lock
from remit.git.process import RepositoryUnreachable, error_summary, nul_split
from remit.git.repository import Repository
from remit.git.trees import Entry
from remit.settings.home import Home
from remit.settings.remotes import is_url

FILE = ".gitmodules"


@dataclass(frozen=True)
class MissingSubmodule:
    why: str
    """Empty where the repository asks for the submodule to be left out."""


async def source_of(repo: Repository, target: str, path: str, commit: str) -> Repository | MissingSubmodule:
    """Returns a repository that has the commit. Nothing is fetched into the user's checkout."""
    if own := await local_copy(repo, path, commit):
        return own
    entries = (await repo.trees.list(target)).entries
    settings = await read_settings(repo, entries.get(FILE))
    section = next((key.removesuffix(".path") for key, value in settings if (key[-5:], value) == (".path", path)), "")
    given = dict(settings) | repo.config
    if given.get(f"{section}.update") == "none":
        return MissingSubmodule("")
    if not (url := given.get(f"{section}.url")):
        return MissingSubmodule(f"the target's {FILE} has no address for it")
    url = _absolute(repo, url)
    if not url.isprintable() or not (url.startswith("/") or is_url(url)):
        return MissingSubmodule("its address is not a URL or a path")
    clone = await Clone.of(url, Home.find().make_state() / "submodules")
    clone.fetched, clone.smudged = repo.fetched, repo.smudged
    async with heartbeat_lock(clone.common_dir / "remit-submodule.lock", 30):
        if not await clone.has(commit) and url not in repo.fetched and f"{url} {commit}" not in repo.fetched:
            try:
                # Only the target may ask for a commit that is on no branch: on a shared host, anyone can add one.
                await clone.fetch_as_submodule(commit if entries.get(path) == Entry("160000", commit) else None)
                repo.fetched[f"{url} {commit}"] = f"{clone.name} does not have commit {commit[:7]}"
            except RepositoryUnreachable as error:
                repo.fetched[url] = error_summary(str(error).rpartition("\n")[0].partition("\n")[2])
    return (
        clone if await clone.has(commit) else MissingSubmodule(repo.fetched.get(url) or repo.fetched[f"{url} {commit}"])
    )


async def local_copy(repo: Repository, path: str, commit: str) -> Repository | None:
    """The user's own copy of a submodule, if they have one and it holds the commit."""
    if not (repo.root / path / ".git").exists():
        return None
    async with repo.opening:
        if path not in repo.submodules:
            source = await Repository.open(repo.root / path)
            if repo.is_scratch:
                name = hashlib.sha256(os.fsencode(path)).hexdigest()[:12]
                source = await source.scratch_copy(repo.common_dir / "modules" / name)
            repo.submodules[path] = source
    return repo.submodules[path] if await repo.submodules[path].has(commit) else None


async def read_settings(repo: Repository, file: Entry | None) -> list[tuple[str, str]]:
    """The keys and values of a `.gitmodules`, in order. There are none in a file that git cannot read."""
    if not (file and file.is_file):
        return []
    done = await repo.git.attempt("config", "--no-includes", "--blob", file.id, "--list", "-z")
    items = (item.partition("\n") for item in nul_split(b"" if done.returncode else done.stdout))
    return [(key, value) for key, _, value in items if key.startswith("submodule.")]


def _absolute(repo: Repository, url: str) -> str:
    """Resolves `./` and `../` as git does, from the address of the repository itself."""
    if not url.startswith(("./", "../")):
        return url
    base, separator = repo.remote[1].rstrip("/"), "/"
    if not is_url(base):
        return os.path.normpath(repo.root / base / url)
    while url.startswith(("./", "../")):
        step, _, url = url.partition("/")
        if step == "..":
            separator = "/" if "/" in base else ":"
            base = base.rpartition(separator)[0]
    return f"{base}{separator}{url}"
