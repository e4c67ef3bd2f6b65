"""Reads, compares and builds git trees, without a checkout."""

import asyncio
import hashlib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

from remit.domain.diff import FileCount
from remit.domain.wording import printable
from remit.git.lfs_store import LfsStore, Pointer
from remit.git.partial import fetch_missing
from remit.git.process import Git, GitError, nul_joined, nul_split

OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
# What differs in the same change once the target has moved: blob ids, and line numbers.
_POSITIONS = re.compile(rb"^index .*|^@@ -[\d,]+ \+[\d,]+ @@", re.MULTILINE)
_CACHED_LISTINGS, _CACHED_DIFFS = 3, 16
_MAX_LFS_READ, _MAX_LFS_DIFF = 64 * 2**20, 4 * 2**20
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r\f"))
_WHOLE_FUNCTIONS, _FUNCTION_RULES = "--function-context", Path(__file__).with_name("functions.attributes")

K = TypeVar("K")
V = TypeVar("V")

REMIT_IDENTITY = {
    "GIT_AUTHOR_NAME": "Remit",
    "GIT_AUTHOR_EMAIL": "remit@localhost",
    "GIT_COMMITTER_NAME": "Remit",
    "GIT_COMMITTER_EMAIL": "remit@localhost",
}


@dataclass(frozen=True, slots=True)
class Entry:
    mode: str
    id: str

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")

    @property
    def is_link(self) -> bool:
        return self.mode == "120000"

    @property
    def is_submodule(self) -> bool:
        return self.mode == "160000"


@dataclass(frozen=True, slots=True)
class Change:
    path: str
    old: Entry | None
    new: Entry | None


@dataclass(frozen=True)
class Tree:
    """A tree's files by path."""

    entries: Mapping[str, Entry]
    trees: "Trees"

    @property
    def paths(self) -> Collection[str]:
        return self.entries.keys()

    def read(self, path: str) -> bytes | None:
        return self.trees.content(self.entries.get(path))


class Trees:
    """Every `tree` argument may also name a commit. Objects never change, so results are cached by id."""

    def __init__(self, git: Git, lfs: LfsStore, promisors: tuple[str, ...]) -> None:
        self.promisors = promisors
        self._git = git
        self._lfs = lfs
        self._complete: set[str] = set()
        self._contents: dict[str, bytes] = {}
        self._ids: dict[str, str] = {}
        self._listings: dict[str, Tree] = {}
        self._diffs: dict[tuple[str, ...], bytes] = {}

    async def complete(self, tree: str) -> None:
        """In a partial clone, fetch all that the tree lacks."""
        if self.promisors and tree not in self._complete:
            await fetch_missing(self._git, self.promisors, tree)
            if OBJECT_ID.fullmatch(tree):
                self._complete.add(tree)

    async def id(self, tree: str) -> str:
        id = self._ids.get(tree) or await self._git.line("rev-parse", "--verify", f"{tree}^{{tree}}")
        return self.made(id, tree)

    def made(self, tree: str, commit: str = "") -> str:
        """Notes a tree's id, and any commit of it, so that git need not be asked. Returns the id."""
        if OBJECT_ID.fullmatch(tree):
            self._ids[tree] = tree
            if OBJECT_ID.fullmatch(commit):
                self._ids[commit] = tree
        return tree

    async def list(self, tree: str) -> Tree:
        await self.complete(tree)
        if listing := self._listings.get(tree := await self.id(tree)):
            return listing
        entries = {}
        for line in nul_split(await self._git("ls-tree", "-r", "-z", "--full-tree", tree)):
            details, _, path = line.partition("\t")
            mode, _, id = details.split()
            entries[path] = Entry(mode, id)
        return _remember(self._listings, tree, Tree(entries, self), _CACHED_LISTINGS)

    def content(self, entry: Entry | None) -> bytes | None:
        """Returns a file's content. For a Git LFS pointer that is the real file, if it is here and fits in memory."""
        if entry is None or entry.is_submodule:
            return None
        return self._in_lfs(entry, _MAX_LFS_READ) or self.blob(entry)

    def blob(self, entry: Entry) -> bytes:
        """Returns the content as git stores it."""
        if entry.id not in self._contents:
            self._contents[entry.id] = self._git.blocking("cat-file", "blob", entry.id)
        return self._contents[entry.id]

    async def changes(self, old: str, new: str) -> tuple[Change, ...]:
        """A rename is a removal and an addition, so that both of its paths are judged."""
        items = nul_split(await self._diff(old, new, "-z"))
        changes = []
        for details, path in zip(items[::2], items[1::2], strict=True):
            old_mode, new_mode, old_id, new_id, _ = details.removeprefix(":").split()
            changes.append(Change(path, _entry(old_mode, old_id), _entry(new_mode, new_id)))
        return tuple(changes)

    async def diff(self, old: str, new: str, context: int | Literal["function"] = 3) -> str:
        """A diff for reading. Code is shown even if a NUL or an attribute makes git call its file binary."""
        options = ("-M", _WHOLE_FUNCTIONS if context == "function" else f"-U{context}", "-p")
        diff = await self._diff(old, new, *options)
        if (b"oid sha256:" in diff or b"\nBinary files " in diff) and self._lfs.is_used:
            changes = await self.changes(old, new)
            old = await self._with_lfs_text(old, {change.path: change.old for change in changes})
            new = await self._with_lfs_text(new, {change.path: change.new for change in changes})
            diff = await self._diff(old, new, *options)
        if b"\nBinary files " in diff:
            changes = await self.changes(old, new)
            contents = ((change.path, self.content(change.new) or self.content(change.old)) for change in changes)
            binary = {path for path, content in contents if not _is_text(content or b"")}
            diff = b""
            for paths, how in ((binary, ()), ({change.path for change in changes} - binary, ("--text",))):
                only = await self.replaced(old, {change.path: change.new for change in changes if change.path in paths})
                diff += await self._diff(old, only, *options, *how)
        return diff.decode(errors="replace").replace("\0", "\u2400")

    async def patch(self, old: str, new: str, *, renames: bool = False) -> bytes:
        """A diff for `git apply`."""
        return await self._diff(old, new, *(["-M"] if renames else []), "-p", "--binary")

    async def patch_digest(self, old: str, new: str) -> str:
        """The same for the same lines in the same surroundings, on whichever commit."""
        return hashlib.sha256(_POSITIONS.sub(b"", await self.patch(old, new))).hexdigest()

    async def counts(self, old: str, new: str) -> tuple[FileCount, ...]:
        """The figures of `git diff --stat`: a rename is one file, and a binary file has no lines."""
        items, counts = iter(nul_split(await self._diff(old, new, "-M", "--numstat", "-z"))), []
        for item in items:
            added, removed, path = item.split("\t", 2)
            source = None if path else printable(next(items))
            lines = {} if added == "-" else {"added": int(added), "removed": int(removed)}
            counts.append(FileCount(path=printable(path or next(items)), renamed_from=source, **lines))
        return tuple(counts)

    async def has_applied(self, tree: str, patch: bytes) -> bool:
        """Whether the tree has the patch's lines in their place, so that it could be taken out."""
        with self._git.temporary_index() as git:
            await git("read-tree", "--no-sparse-checkout", tree)
            done = await git.attempt("apply", "--cached", "--check", "-R", "-C1", "--whitespace=nowarn", input=patch)
        return done.returncode == 0

    async def store(self, content: bytes, like: Entry | None) -> Entry:
        id = await self._git.line("hash-object", "-w", "--no-filters", "--stdin", input=content)
        return Entry(like.mode if like else "100644", id)

    async def replaced(self, tree: str, entries: Mapping[str, Entry | None]) -> str:
        """The tree with these paths set, or removed where None."""
        id = await self.id(tree)
        if not entries:
            return id
        removed = [f"0 {'0' * len(id)}\t{path}" for path, entry in entries.items() if not entry]
        added = [f"{entry.mode} {entry.id}\t{path}" for path, entry in entries.items() if entry]
        with self._git.temporary_index() as git:
            await git("read-tree", "--no-sparse-checkout", id)
            await git("update-index", "--replace", "-z", "--index-info", input=nul_joined(removed + added))
            return self.made(await git.line("write-tree"))

    async def commit(self, tree: str, parent: str, message: str) -> str:
        """An unsigned commit in Remit's own name, for work that is not delivered."""
        git = self._git.with_env(**REMIT_IDENTITY)
        commit = await git.line("commit-tree", "--no-gpg-sign", "-p", parent, tree, input=message.encode())
        self.made(tree, commit)
        return commit

    async def merge(self, base: str, ours: str, theirs: str) -> tuple[str, tuple[str, ...]]:
        """Returns the merged tree and the paths in conflict.

        Both sides get `base` as their parent, so a target that was reset does not get its dropped commits back.
        """
        unchanged, ours, theirs = [await self.id(tree) for tree in (base, ours, theirs)]
        if unchanged in (ours, theirs):
            return theirs if ours == unchanged else ours, ()
        first, second = await asyncio.gather(*(self.commit(side, base, "merge") for side in (ours, theirs)))
        return await self.merge_commits(first, second)

    async def merge_commits(self, ours: str, theirs: str, setting: str = "") -> tuple[str, tuple[str, ...]]:
        """Merges by their real history. Returns the tree and the paths in conflict."""
        options = ("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages")
        done = await self._git.attempt(*(("-c", setting) if setting else ()), *options, ours, theirs)
        if done.returncode > 1 or not done.stdout:
            raise GitError(f"git merge-tree failed: {done.stderr.decode(errors='replace').strip()}")
        tree, *conflicts = filter(None, nul_split(done.stdout))
        if done.returncode and not conflicts:  # A conflict over a renamed folder names no file.
            conflicts = [change.path for change in await self.changes(ours, tree)]
        return self.made(tree), tuple(conflicts)

    def _in_lfs(self, entry: Entry, max_bytes: int) -> bytes | None:
        pointer = Pointer.parse(self.blob(entry)) if entry.is_file else None
        file = self._lfs.find(pointer) if pointer and pointer.size <= max_bytes else None
        return file.read_bytes() if file else None

    async def _with_lfs_text(self, tree: str, entries: Mapping[str, Entry | None]) -> str:
        """Replaces pointers to text with the text, so that no code is hidden. Other files keep their pointers."""
        texts = {}
        for path, entry in entries.items():
            if entry and (content := self._in_lfs(entry, _MAX_LFS_DIFF)) and _is_text(content):
                texts[path] = await self.store(content, entry)
        return await self.replaced(tree, texts)

    async def _diff(self, old: str, new: str, *options: str) -> bytes:
        args = (*options, self._ids.get(old, old), self._ids.get(new, new))
        if args[-2] == args[-1]:
            return b""
        if args in self._diffs:
            return self._diffs[args]
        rules = ("-c", f"core.attributesFile={_FUNCTION_RULES}") if _WHOLE_FUNCTIONS in options else ()
        diff = await self._git(
            *rules, "diff-tree", "-r", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none", *args
        )
        is_cacheable = OBJECT_ID.fullmatch(old) and OBJECT_ID.fullmatch(new)
        return _remember(self._diffs, args, diff, _CACHED_DIFFS) if is_cacheable else diff


def _remember(cache: dict[K, V], key: K, value: V, size: int) -> V:
    cache[key] = value
    if len(cache) > size:
        del cache[next(iter(cache))]
    return value


def _is_text(content: bytes) -> bool:
    """Code in any encoding has few control characters, and pictures or archives have about one in ten."""
    sample = content[:200_000]
    return len(sample) - len(sample.translate(None, _CONTROLS)) <= 8 + len(sample) // 20


def _entry(mode: str, id: str) -> Entry | None:
    return None if mode == "000000" else Entry(mode, id)
