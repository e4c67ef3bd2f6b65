"""Moves Git LFS objects to and from a server, with the `git-lfs` program."""

import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path

from remit.git.lfs_store import MAX_POINTER_BYTES, Pointer
from remit.git.locking import heartbeat_lock
from remit.git.process import TRANSFER_SECONDS, Git, GitError, error_summary
from remit.git.repository import Repository
from remit.git.trees import REMIT_IDENTITY, Entry
from remit.settings.remotes import redacted

SETTINGS_FILE = ".lfsconfig"
_OIDS_PER_CALL = 500
_UNNAMED = "remit-unnamed"


async def download(repo: Repository, target: str, files: Mapping[str, Entry]) -> str:
    """Fetches the content of these pointer files from the target's server. Returns why any may still be missing."""
    async with heartbeat_lock(repo.common_dir / "remit-lfs.lock", 30):
        if untried := {path: entry for path, entry in files.items() if entry.id not in repo.fetched}:
            # git-lfs fetches for commits, so it gets one with these files alone.
            tree = await repo.trees.replaced(repo.empty_tree, untried)
            commit = await repo.git.with_env(**REMIT_IDENTITY).line("commit-tree", "--no-gpg-sign", tree)
            failure = await _transfer(repo, repo.git, target, "fetch", _remote(repo), commit)
            repo.fetched |= {entry.id: failure or "left out by LFS's fetch settings" for entry in untried.values()}
    return repo.fetched[next(iter(files.values())).id]


async def upload(repo: Repository, commit: str, git: Git | None = None, remote: str | None = None) -> str:
    """Pushes the objects that a commit adds, to its parent's server. Returns the error, or an empty string."""
    if not repo.lfs.is_used or not (parent := await repo.git.maybe("rev-parse", "-q", "--verify", f"{commit}^")):
        return ""
    added = [change.new for change in await repo.trees.changes(parent, commit) if change.new]
    oids = sorted({pointer.oid for pointer in await pointers(repo, added) if repo.lfs.find(pointer)} - repo.uploaded)
    for start in range(0, len(oids), _OIDS_PER_CALL):
        push = ("push", "--object-id", remote or _remote(repo), *oids[start : start + _OIDS_PER_CALL])
        if failure := await _transfer(repo, git or repo.git, parent, *push):
            return failure
    repo.uploaded.update(oids)
    return ""


async def pointers(repo: Repository, entries: Collection[Entry]) -> list[Pointer]:
    """Returns the LFS pointers among the entries, without reading any large file."""
    ids = "".join(f"{entry.id}\n" for entry in entries if entry.is_file)
    sizes = await repo.git.line("cat-file", "--batch-check=%(objectname) %(objectsize)", input=ids.encode())
    small = "".join(f"{id}\n" for id, size in map(str.split, sizes.splitlines()) if int(size) <= MAX_POINTER_BYTES)
    blobs, at, found = await repo.git("cat-file", "--batch=%(objectsize)", input=small.encode()), 0, []
    while at < len(blobs):
        start = blobs.index(b"\n", at) + 1
        end = start + int(blobs[at:start])
        found.append(Pointer.parse(blobs[start:end]))
        at = end + 1
    return list(filter(None, found))


def _remote(repo: Repository) -> str:
    return repo.remote[0] or _UNNAMED


async def _transfer(repo: Repository, git: Git, target: str, *args: str) -> str:
    name, url = repo.remote
    settings = (await repo.trees.list(target)).read(SETTINGS_FILE)
    with tempfile.TemporaryDirectory(prefix="remit-") as folder:
        # git-lfs takes its server from the work tree, so it gets one that has only the target's file.
        Path(folder, SETTINGS_FILE).write_bytes(settings or b"")
        options = ["-c", "lfs.fetchrecentalways=false", "-c", "lfs.transfer.maxretries=2"]
        if not name:
            options += ["-c", f"remote.{_UNNAMED}.url={'file://' * url.startswith('/')}{url}"]
        try:
            done = await Git(Path(folder), git.git_dir, git.env).attempt(
                *options, "lfs", *args, timeout=TRANSFER_SECONDS
            )
        except GitError as error:
            return str(error)
    errors = redacted(done.stderr.decode(errors="replace"), url)
    if "is not a git command" in errors:
        return "git-lfs is not installed"
    return (error_summary(errors) or f"git lfs {args[0]} failed") if done.returncode else ""
