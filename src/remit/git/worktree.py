"""A tree's files in a folder of their own, which untrusted code may then change at will.

The user's repository does not know of it, so there is nothing to lock and nothing to prune.

    tree/       the files, with a generated `.git` pointer
    shown.git/  what that pointer names, so that `git status` works in the sandbox
    host.git/   the host's own index. It has no filters, hooks or drivers for a file to call up.
    filters/    the target's files, for the user's filters to run among
    objects/    links to the user's object stores, at a path that the worktree's mount does not cover
"""

import asyncio
import hashlib
import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from remit.domain.wording import printable
from remit.git.conversion import Conversion
from remit.git.filters import FilterSandbox
from remit.git.git_dirs import object_stores, private_git, write_git_dir
from remit.git.process import nul_joined, nul_split
from remit.git.repository import Repository
from remit.git.submodules import MissingSubmodule, source_of
from remit.git.trees import Change, Entry
from remit.sandbox import nofollow, remove_tree


class Worktree:
    def __init__(self, repo: Repository, folder: Path, confinement: FilterSandbox | None = None) -> None:
        self.folder = folder
        self.tree = folder / "tree"
        self.submodules: tuple[str, ...] = ()
        self.missing: tuple[str, ...] = ()
        """A warning for each thing that the last `create` or `switch` could not provide, with how to get it."""
        self.refused: dict[Change, str] = {}
        """What the last `snapshot` left out, as a filter did not store it. The next `switch` undoes these changes."""
        self._repo = repo
        self._confinement = confinement or FilterSandbox()
        self._conversion = Conversion(repo, self.tree, folder / "filters", self._confinement)
        self._target = folder / "target"
        self._sandbox_git = folder / "shown.git"
        self._host_git = folder / "host.git"
        self._base = folder / "base"
        self._made_by_host = folder / "made-by-host"
        self._index_lock = asyncio.Lock()
        self._stored_entries: dict[tuple[bytes, int], Entry] = {}
        self._git = private_git(repo.common_dir, self.tree, self._host_git)

    @property
    def base(self) -> str | None:
        """The commit that the work is based on. None until it is set, so a half-made worktree is never resumed."""
        return self._base.read_text() or None if self._base.exists() else None

    @property
    def git_data(self) -> tuple[Path, ...]:
        """What a sandbox must show, read-only, for git to work in it."""
        return (self._sandbox_git, *sorted((self.folder / "objects").iterdir()))

    async def create(self, commit: str, target: str, ignored: Iterable[str] = ()) -> None:
        """`target` is the commit that no agent wrote. Filters and addresses to fetch from are taken from it alone.

        `ignored` are patterns beside the repository's own. Tracked files are not affected.
        """
        remove_tree(self.folder)
        self.tree.mkdir(parents=True)
        refs = await self._repo.git("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags")
        patterns = os.fsencode("\n".join([*ignored, ""]))
        self._made_by_host.write_bytes(patterns)
        patterns += self._repo.user_rules("core.excludesfile", "ignore", "info/exclude")
        for git_dir in (self._sandbox_git, self._host_git):
            self._write_git_dir(git_dir, self._repo, commit)
            (git_dir / "info/exclude").write_bytes(patterns)
        (self._sandbox_git / "packed-refs").write_bytes(refs)
        (self.tree / ".git").write_text(f"gitdir: {self._sandbox_git}\n")
        await self.switch(commit, commit, target)

    async def reopen(self) -> None:
        """Take over from another process, which may have been killed."""
        (self._host_git / "index.lock").unlink(missing_ok=True)
        entries = nul_split(await self._git("ls-files", "--stage", "-z"))
        self.submodules = tuple(entry.partition("\t")[2] for entry in entries if entry.startswith("160000"))

    async def switch(self, head: str, tree: str, target: str | None = None) -> None:
        """Make the files those of `tree`, shown as changes on top of `head`. Nothing may be running here.

        Only files known from the last `snapshot` are removed. `target` is for when that has moved.
        """
        for needed in (head, tree):
            await self._repo.trees.complete(needed)
        target = target or self._trusted_commit
        self._base.unlink(missing_ok=True)
        self._target.write_text(target)
        while self.refused:
            nofollow.write(self.tree, self.refused.popitem()[0].path, None)
        await self._git("read-tree", "--reset", "-u", tree)
        missing = await self._conversion.check_out(target, tree, self._host_git / "index")
        await self._git("read-tree", "-m", "-i", f"--index-output={self._sandbox_git / 'index'}", head)
        (self._sandbox_git / "HEAD").write_text(head + "\n")
        self.submodules = await self._fill_submodules(self._repo, self.tree, tree, target, missing)
        self.missing = tuple(missing)

    def set_base(self, base: str) -> None:
        self._base.write_text(base)

    async def snapshot(self) -> str:
        """The files as a tree in the user's repository. Nothing may be running here."""
        paths = await self.touched()
        while nested := [path for path in paths if path.endswith("/")]:
            # A repository that the agent made is just a folder. git treats it as one once it has an entry there.
            empty = await self._git.line("hash-object", "-w", "--stdin")
            placeholders = (f"100644 {empty}\t{folder}.remit-stand-in" for folder in nested)
            await self._git("update-index", "--replace", "-z", "--index-info", input=nul_joined(placeholders))
            paths, before = await self.touched(), paths
            if paths == before:
                paths = [path for path in paths if path not in nested]
        gone = {path for path in paths if not self._is_trackable(path)}
        if gone:
            await self._git("update-index", "--force-remove", "-z", "--stdin", input=nul_joined(gone))
        present = [path for path in paths if path not in gone]
        filtered, refused = await self._conversion.stored(self._trusted_commit, dict.fromkeys(present))
        if plain := [path for path in present if path not in filtered and path not in refused]:
            await self._git("update-index", "--add", "--replace", "-z", "--stdin", input=nul_joined(plain))
        if filtered:
            lines = (f"{entry.mode} {entry.id}\t{path}" for path, entry in filtered.items())
            await self._git("update-index", "--replace", "-z", "--index-info", input=nul_joined(lines))
        tree = await self.indexed()
        self.refused = {await self._unfiltered(tree, path): reason for path, reason in refused.items()}
        return tree

    async def live_snapshot(self) -> str:
        """Like `snapshot`, but safe while commands are running: git only lists the files, and the host reads them."""
        files, entries = {}, dict[str, Entry | None]()
        for path in await self.touched():
            if not path.endswith("/") and not (self.tree / path / ".git").exists():
                if file := nofollow.read(self.tree, path):
                    files[path] = file
                elif not self._is_trackable(path):  # Else it is too large to read here, and waits for a snapshot.
                    entries[path] = None
        filtered, refused = await self._conversion.stored(self._trusted_commit, files)
        for path, file in files.items():
            if path not in refused:
                entries[path] = filtered.get(path) or await self._store(file.content, file.mode)
        return await self._repo.trees.replaced(await self.indexed(), entries)

    async def indexed(self) -> str:
        """The tree of the last `snapshot` or `switch`."""
        async with self._index_lock:
            return self._repo.trees.made(await self._git.line("write-tree"))

    async def touched(self) -> list[str]:
        """Paths that differ from the last `snapshot` or `switch`."""
        listing = await self._git("ls-files", "-z", "--others", "--modified", "--exclude-standard", timeout=120)
        return sorted(set(nul_split(listing)))

    async def untracked(self) -> list[str]:
        """The topmost files and folders that the tree lacks, ignored or not."""
        return [path.rstrip("/") for path in nul_split(await self._git("ls-files", "-z", "--others", "--directory"))]

    async def tracked(self) -> list[str]:
        """The files of the last `snapshot` or `switch`."""
        return nul_split(await self._git("ls-files", "-z"))

    async def untracked_except(self, patterns: Iterable[str]) -> list[str]:
        """The files that the tree lacks, but for those that match, or that set-up made. git enters no such folder."""
        own = self._made_by_host.read_bytes() if self._made_by_host.exists() else b""
        (rules := self.folder / "passed-over").write_bytes(os.fsencode("\n".join([*patterns, ""])) + own)
        return nul_split(await self._git("ls-files", "-z", "--others", f"--exclude-from={rules}", timeout=120))

    async def ignore_untracked(self) -> None:
        """Ignores the files that are untracked now, such as those that an install left behind."""
        made = nul_split(await self._git("ls-files", "-z", "--others", "--directory", "--exclude-standard"))
        for git_dir in (self._sandbox_git, self._host_git):
            _add_rules(git_dir / "info/exclude", made)
        _add_rules(self._made_by_host, await self.untracked())

    def make_git_writable(self) -> None:
        """Swap the pointer for a throwaway repository, for hooks that stash or write trees."""
        (self.tree / ".git").unlink()
        shutil.copytree(self._sandbox_git, self.tree / ".git")

    @property
    def _trusted_commit(self) -> str:
        return self.base or self._target.read_text()

    async def _unfiltered(self, tree: str, path: str) -> Change:
        """Returns the change without its filter, for a patch only. It must never be committed."""
        old = (await self._repo.trees.list(tree)).entries.get(path)
        return Change(path, old, await self._repo.trees.store((self.tree / path).read_bytes(), old))

    async def _store(self, content: bytes, mode: int) -> Entry:
        """Cached, so that a snapshot after each step does not start a process for every file touched so far."""
        key = hashlib.sha256(content).digest(), mode
        if key not in self._stored_entries:
            self._stored_entries[key] = await self._repo.trees.store(content, Entry(f"{mode:o}", ""))
        return self._stored_entries[key]

    def _is_trackable(self, path: str) -> bool:
        """Whether a file, a link or a submodule is there, and not behind a link."""
        location = self.tree / path
        if os.path.realpath(location.parent) != str(location.parent):
            return False
        return location.is_symlink() or location.is_file() or (path in self.submodules and location.is_dir())

    async def _fill_submodules(
        self, repo: Repository, root: Path, tree: str, target: str, missing: list[str]
    ) -> tuple[str, ...]:
        """Each gets a throwaway repository, in which its pointer can be moved."""
        listing = await repo.trees.list(tree)
        pointers = {path: entry.id for path, entry in listing.entries.items() if entry.is_submodule}
        for path, commit in pointers.items():
            location, source = root / path, await source_of(repo, target, path, commit)
            if isinstance(source, MissingSubmodule):
                if source.why:
                    missing.append(
                        f"The submodule {printable(str(location.relative_to(self.tree)))} is missing ({source.why}). "
                        "To get it, run `git submodule update --init --recursive`."
                    )
                continue
            await source.trees.complete(commit)
            remove_tree(location)
            self._write_git_dir(location / ".git", source, commit)
            await private_git(source.common_dir, location, location / ".git")("read-tree", "--reset", "-u", commit)
            # Its own addresses, too, come from the commit that the target points at.
            pinned = (await repo.trees.list(target)).entries.get(path)
            is_pinned = pinned and pinned.is_submodule and (pinned.id == commit or await source.has(pinned.id))
            trusted = pinned.id if pinned and is_pinned else source.empty_tree
            conversion = Conversion(source, location, self.folder / "filters", self._confinement)
            missing += await conversion.check_out(trusted, commit, location / ".git/index")
            await self._fill_submodules(source, location, commit, trusted, missing)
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


def _add_rules(file: Path, paths: Iterable[str]) -> None:
    with file.open("ab") as rules:
        rules.write(os.fsencode("".join("\n/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", path) for path in paths)))
