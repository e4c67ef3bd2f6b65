"""A tree's files in a folder of their own, which untrusted code may then change at will.

The user's repository does not know of it, so there is nothing to lock and nothing to prune.

    tree/       the files, with a generated `.git` pointer
    shown.git/  what that pointer names, so that `git status` works in the sandbox
    host.git/   the host's own index. It has no filters, hooks or drivers for a file to call up.
    objects/    links to the user's object stores, at a path that the worktree's mount does not cover
"""

import asyncio
import hashlib
import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from remit.git.borrowing import object_stores, write_git_dir
from remit.git.process import Git, fields, joined
from remit.git.repository import Repository
from remit.git.trees import Entry
from remit.sandbox import nofollow, remove_tree

# Left by test runners in repositories that do not ignore them. Tracked files are not affected.
_LITTER = (
    *("__pycache__/", "*.pyc", "*.egg-info/", ".coverage", ".hypothesis/", "node_modules/"),
    *(".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".tox/"),
)
_NO_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_COUNT": "0"}


class Worktree:
    def __init__(self, repo: Repository, folder: Path, ignored: Iterable[str] = ()) -> None:
        self.folder = folder
        self.tree = folder / "tree"
        self.submodules: tuple[str, ...] = ()
        self._repo = repo
        self._ignored = tuple(ignored)
        self._shown = folder / "shown.git"
        self._host = folder / "host.git"
        self._base = folder / "base"
        self._index_turn = asyncio.Lock()
        self._glimpsed: dict[tuple[bytes, int], Entry] = {}
        self._git = _private_git(repo, self.tree, self._host)

    @property
    def base(self) -> str | None:
        """The commit that the files stand on. None until `stands_on`: half-made files are not work."""
        return self._base.read_text() or None if self._base.exists() else None

    @property
    def git_data(self) -> tuple[Path, ...]:
        """What a sandbox must show, read-only, for git to work in it."""
        return (self._shown, *sorted((self.folder / "objects").iterdir()))

    async def create(self, commit: str) -> None:
        remove_tree(self.folder)
        self.tree.mkdir(parents=True)
        refs = await self._repo.git("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags")
        listing = await self._repo.trees.list(commit)
        rust = ["/target/"] if "Cargo.toml" in listing.paths else []
        patterns = "\n".join([*_LITTER, *rust, *(f"/{path}" for path in self._ignored), ""]).encode()
        for git_dir in (self._shown, self._host):
            self._write_git_dir(git_dir, self._repo, commit)
            (git_dir / "info/exclude").write_bytes(patterns + _users_excludes(self._repo))
        (self._shown / "packed-refs").write_bytes(refs)
        (self.tree / ".git").write_text(f"gitdir: {self._shown}\n")
        await self.switch(commit, commit)

    async def reopen(self) -> None:
        """Take over from another process, which may have been killed."""
        (self._host / "index.lock").unlink(missing_ok=True)
        entries = fields(await self._git("ls-files", "--stage", "-z"))
        self.submodules = tuple(it.partition("\t")[2] for it in entries if it.startswith("160000"))

    async def switch(self, head: str, tree: str) -> None:
        """Make the files those of `tree`, shown as changes on top of `head`. Nothing may be running here.

        Only files known from the last `snapshot` are removed.
        """
        self._base.unlink(missing_ok=True)
        await self._git("read-tree", "--reset", "-u", tree)
        await self._git("read-tree", "-m", "-i", f"--index-output={self._shown / 'index'}", head)
        (self._shown / "HEAD").write_text(head + "\n")
        self.submodules = await self._fill_submodules(self._repo, self.tree, tree)

    def stands_on(self, base: str) -> None:
        self._base.write_text(base)

    async def snapshot(self) -> str:
        """The files as a tree in the user's repository. Nothing may be running here."""
        paths = await self.touched()
        while nested := [path for path in paths if path.endswith("/")]:
            # A repository that the agent made is just a folder. git treats it as one once it has an entry there.
            empty = await self._git.line("hash-object", "-w", "--stdin")
            stand_ins = (f"100644 {empty}\t{folder}.remit-stand-in" for folder in nested)
            await self._git("update-index", "--replace", "-z", "--index-info", input=joined(stand_ins))
            paths, before = await self.touched(), paths
            if paths == before:
                paths = [path for path in paths if path not in nested]
        gone = {path for path in paths if not self._is_trackable(path)}
        if gone:
            await self._git("update-index", "--force-remove", "-z", "--stdin", input=joined(gone))
        if present := [path for path in paths if path not in gone]:
            await self._git("update-index", "--add", "--replace", "-z", "--stdin", input=joined(present))
        return await self.indexed()

    async def glimpse(self) -> str:
        """Like `snapshot`, for when commands may be running: git names the files, and the host reads them."""
        entries = {}
        for path in await self.touched():
            if not path.endswith("/") and not (self.tree / path / ".git").exists():
                file = nofollow.read(self.tree, path)
                entries[path] = await self._stored(file.content, file.mode) if file else None
        return await self._repo.trees.replaced(await self.indexed(), entries)

    async def indexed(self) -> str:
        """The tree of the last `snapshot` or `switch`."""
        async with self._index_turn:
            return await self._git.line("write-tree")

    async def touched(self) -> list[str]:
        """Paths that differ from the last `snapshot` or `switch`."""
        listing = await self._git("ls-files", "-z", "--others", "--modified", "--exclude-standard", timeout=120)
        return sorted(set(fields(listing)))

    async def ignore_untracked(self) -> None:
        """What an install left behind is no part of the work."""
        made = fields(await self._git("ls-files", "-z", "--others", "--directory", "--exclude-standard"))
        patterns = "".join("\n/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", path) for path in made)
        for git_dir in (self._shown, self._host):
            with (git_dir / "info/exclude").open("ab") as file:
                file.write(os.fsencode(patterns))

    def make_git_writable(self) -> None:
        """Swap the pointer for a throwaway repository, for hooks that stash or write trees."""
        (self.tree / ".git").unlink()
        shutil.copytree(self._shown, self.tree / ".git")

    async def _stored(self, content: bytes, mode: int) -> Entry:
        """A glimpse after each step must not cost a process for every file that was ever touched."""
        key = hashlib.sha256(content).digest(), mode
        if key not in self._glimpsed:
            self._glimpsed[key] = await self._repo.trees.store(content, Entry(f"{mode:o}", ""))
        return self._glimpsed[key]

    def _is_trackable(self, path: str) -> bool:
        """Whether a file, a link or a submodule is there, and not behind a link."""
        place = self.tree / path
        if os.path.realpath(place.parent) != str(place.parent):
            return False
        return place.is_symlink() or place.is_file() or (path in self.submodules and place.is_dir())

    async def _fill_submodules(self, repo: Repository, root: Path, tree: str) -> tuple[str, ...]:
        """Each gets a throwaway repository, in which its pointer can be moved."""
        listing = await repo.trees.list(tree)
        pointers = {path: entry.id for path, entry in listing.entries.items() if entry.is_submodule}
        for path, commit in pointers.items():
            source = await submodule_with(repo, path, commit)
            if source is None:
                continue
            place = root / path
            remove_tree(place)
            self._write_git_dir(place / ".git", source, commit)
            await _private_git(source, place, place / ".git")("read-tree", "--reset", "-u", commit)
            await self._fill_submodules(source, place, commit)
        return tuple(pointers)

    def _write_git_dir(self, git_dir: Path, source: Repository, head: str) -> None:
        links = [self._link(store) for store in object_stores(source.common_dir)]
        write_git_dir(git_dir, source.common_dir, source.config, links, head)

    def _link(self, store: Path) -> Path:
        link = self.folder / "objects" / hashlib.sha256(os.fsencode(store)).hexdigest()[:12]
        if not link.is_symlink():
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(store)
        return link


async def submodule_with(repo: Repository, path: str, commit: str) -> Repository | None:
    """The user's own copy of a submodule, if they have one and it holds the commit."""
    if not (repo.root / path / ".git").exists():
        return None
    source = await Repository.open(repo.root / path)
    return source if await source.find_commit(commit) else None


def _private_git(repo: Repository, tree: Path, git_dir: Path) -> Git:
    return Git(tree, git_dir, {**_NO_CONFIG, "GIT_OBJECT_DIRECTORY": str(repo.common_dir / "objects")})


def _users_excludes(repo: Repository) -> bytes:
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git/ignore")
    files = [Path(repo.config.get("core.excludesfile", usual)).expanduser(), repo.users_dir / "info/exclude"]
    return b"\n".join(file.read_bytes() for file in files if file.is_file())
