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
from remit.git.borrowing import object_stores, private_git, write_git_dir
from remit.git.conversion import Conversion
from remit.git.filters import Confinement
from remit.git.process import fields, joined
from remit.git.repository import Repository
from remit.git.submodules import Absent, source_of
from remit.git.trees import Change, Entry
from remit.sandbox import nofollow, remove_tree


class Worktree:
    def __init__(self, repo: Repository, folder: Path, confinement: Confinement | None = None) -> None:
        self.folder = folder
        self.tree = folder / "tree"
        self.submodules: tuple[str, ...] = ()
        self.missing: tuple[str, ...] = ()
        """A sentence for each thing that the last `create` or `switch` could not provide, with the way to get it."""
        self.refused: dict[Change, str] = {}
        """What the last `snapshot` left out, as a filter did not store it. The next `switch` undoes these changes."""
        self._repo = repo
        self._confinement = confinement or Confinement()
        self._conversion = Conversion(repo, self.tree, folder / "filters", self._confinement)
        self._target = folder / "target"
        self._shown = folder / "shown.git"
        self._host = folder / "host.git"
        self._base = folder / "base"
        self._index_turn = asyncio.Lock()
        self._glimpsed: dict[tuple[bytes, int], Entry] = {}
        self._git = private_git(repo.common_dir, self.tree, self._host)

    @property
    def base(self) -> str | None:
        """The commit that the files stand on. None until `stands_on`: half-made files are not work."""
        return self._base.read_text() or None if self._base.exists() else None

    @property
    def git_data(self) -> tuple[Path, ...]:
        """What a sandbox must show, read-only, for git to work in it."""
        return (self._shown, *sorted((self.folder / "objects").iterdir()))

    async def create(self, commit: str, target: str, ignored: Iterable[str] = ()) -> None:
        """`target` is the commit that no agent wrote. Filters and addresses to fetch from are taken from it alone.

        `ignored` are patterns beside the repository's own. Tracked files are not affected.
        """
        remove_tree(self.folder)
        self.tree.mkdir(parents=True)
        refs = await self._repo.git("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags")
        patterns = os.fsencode("\n".join([*ignored, ""]))
        for git_dir in (self._shown, self._host):
            self._write_git_dir(git_dir, self._repo, commit)
            (git_dir / "info/exclude").write_bytes(patterns + _users_excludes(self._repo))
        (self._shown / "packed-refs").write_bytes(refs)
        (self.tree / ".git").write_text(f"gitdir: {self._shown}\n")
        await self.switch(commit, commit, target)

    async def reopen(self) -> None:
        """Take over from another process, which may have been killed."""
        (self._host / "index.lock").unlink(missing_ok=True)
        entries = fields(await self._git("ls-files", "--stage", "-z"))
        self.submodules = tuple(entry.partition("\t")[2] for entry in entries if entry.startswith("160000"))

    async def switch(self, head: str, tree: str, target: str | None = None) -> None:
        """Make the files those of `tree`, shown as changes on top of `head`. Nothing may be running here.

        Only files known from the last `snapshot` are removed. `target` is for when that has moved.
        """
        for needed in (head, tree):
            await self._repo.trees.complete(needed)
        target = target or self._trusted
        self._base.unlink(missing_ok=True)
        self._target.write_text(target)
        while self.refused:
            nofollow.write(self.tree, self.refused.popitem()[0].path, None)
        await self._git("read-tree", "--reset", "-u", tree)
        missing = await self._conversion.check_out(target, tree, self._host / "index")
        await self._git("read-tree", "-m", "-i", f"--index-output={self._shown / 'index'}", head)
        (self._shown / "HEAD").write_text(head + "\n")
        self.submodules = await self._fill_submodules(self._repo, self.tree, tree, target, missing)
        self.missing = tuple(missing)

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
        present = [path for path in paths if path not in gone]
        filtered, refused = await self._conversion.stored(self._trusted, dict.fromkeys(present))
        if plain := [path for path in present if path not in filtered and path not in refused]:
            await self._git("update-index", "--add", "--replace", "-z", "--stdin", input=joined(plain))
        if filtered:
            lines = (f"{entry.mode} {entry.id}\t{path}" for path, entry in filtered.items())
            await self._git("update-index", "--replace", "-z", "--index-info", input=joined(lines))
        tree = await self.indexed()
        self.refused = {await self._unfiltered(tree, path): why for path, why in refused.items()}
        return tree

    async def glimpse(self) -> str:
        """Like `snapshot`, for when commands may be running: git names the files, and the host reads them."""
        files, entries = {}, dict[str, Entry | None]()
        for path in await self.touched():
            if not path.endswith("/") and not (self.tree / path / ".git").exists():
                if file := nofollow.read(self.tree, path):
                    files[path] = file
                elif not self._is_trackable(path):  # Else it is too large to read here, and waits for a snapshot.
                    entries[path] = None
        filtered, refused = await self._conversion.stored(self._trusted, files)
        for path, file in files.items():
            if path not in refused:
                entries[path] = filtered.get(path) or await self._stored(file.content, file.mode)
        return await self._repo.trees.replaced(await self.indexed(), entries)

    async def indexed(self) -> str:
        """The tree of the last `snapshot` or `switch`."""
        async with self._index_turn:
            return await self._git.line("write-tree")

    async def touched(self) -> list[str]:
        """Paths that differ from the last `snapshot` or `switch`."""
        listing = await self._git("ls-files", "-z", "--others", "--modified", "--exclude-standard", timeout=120)
        return sorted(set(fields(listing)))

    async def untracked(self) -> list[str]:
        """The topmost files and folders that the tree lacks, ignored or not."""
        return [path.rstrip("/") for path in fields(await self._git("ls-files", "-z", "--others", "--directory"))]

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

    @property
    def _trusted(self) -> str:
        return self.base or self._target.read_text()

    async def _unfiltered(self, tree: str, path: str) -> Change:
        """For a patch. No commit may hold its new side."""
        old = (await self._repo.trees.list(tree)).entries.get(path)
        return Change(path, old, await self._repo.trees.store((self.tree / path).read_bytes(), old))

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

    async def _fill_submodules(
        self, repo: Repository, root: Path, tree: str, target: str, missing: list[str]
    ) -> tuple[str, ...]:
        """Each gets a throwaway repository, in which its pointer can be moved."""
        listing = await repo.trees.list(tree)
        pointers = {path: entry.id for path, entry in listing.entries.items() if entry.is_submodule}
        for path, commit in pointers.items():
            place, source = root / path, await source_of(repo, target, path, commit)
            if isinstance(source, Absent):
                if source.why:
                    missing.append(
                        f"The submodule {printable(str(place.relative_to(self.tree)))} is missing ({source.why}). "
                        "To get it, run `git submodule update --init --recursive`."
                    )
                continue
            await source.trees.complete(commit)
            remove_tree(place)
            self._write_git_dir(place / ".git", source, commit)
            await private_git(source.common_dir, place, place / ".git")("read-tree", "--reset", "-u", commit)
            # Its own addresses, too, come from the commit that the target points at.
            pinned = (await repo.trees.list(target)).entries.get(path)
            is_pinned = pinned and pinned.is_submodule and (pinned.id == commit or await source.has(pinned.id))
            trusted = pinned.id if pinned and is_pinned else source.empty_tree
            conversion = Conversion(source, place, self.folder / "filters", self._confinement)
            missing += await conversion.check_out(trusted, commit, place / ".git/index")
            await self._fill_submodules(source, place, commit, trusted, missing)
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


def _users_excludes(repo: Repository) -> bytes:
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git/ignore")
    files = [Path(repo.config.get("core.excludesfile", usual)).expanduser(), repo.users_dir / "info/exclude"]
    return b"\n".join(file.read_bytes() for file in files if file.is_file())
