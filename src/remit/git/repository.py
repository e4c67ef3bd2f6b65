"""The user's repository: its refs, commits and notes."""

import asyncio
import copy
import hashlib
import os
import re
import shutil
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Self

from remit.domain.errors import Pause, RemitError
from remit.git.git_dirs import add_settings, object_stores, write_git_dir
from remit.git.lfs_store import LfsStore
from remit.git.locking import heartbeat_lock
from remit.git.partial import promisors
from remit.git.process import Git, GitError, is_true, nul_split
from remit.git.trees import REMIT_IDENTITY, Trees

NOTES = "refs/notes/remit"
_SIGNING_SECONDS = 20
_LOCK_SECONDS = 10


class Repository:
    def __init__(self, root: Path, git_dir: Path, common_dir: Path, config: dict[str, str]) -> None:
        self.root = root
        self.common_dir = common_dir
        self.original_dir = common_dir
        """The same as `common_dir`, except in a scratch copy, which only reads from it."""
        self.config = config
        self.git = Git(root, git_dir)
        self.lfs = LfsStore.of(common_dir, config)
        self.trees = Trees(self.git, self.lfs, promisors(config))
        # A ticket makes many checkouts, and each would otherwise repeat the work behind these.
        self.uses_filters: dict[str, bool] = {}
        """By tree, whether any attribute names a filter."""
        self.smudged: dict[tuple[str, str], bytes | str] = {}
        """By path and blob, the filter's output, or why it failed."""
        self.fetched: dict[str, str] = {}
        """By address or object that was tried, the reason to give if it is still missing."""
        self.uploaded: set[str] = set()
        self.submodules: dict[str, Repository] = {}
        self.opening = asyncio.Lock()

    @classmethod
    async def open(cls, folder: Path) -> Self:
        if not folder.is_dir():
            raise RemitError(f"{folder} is not a folder.\nGive --repo a git checkout, or a name from [repos].")
        wanted = ("--show-toplevel", "--absolute-git-dir", "--git-common-dir")
        done = await Git(folder).attempt("rev-parse", "--path-format=absolute", *wanted)
        if done.returncode:
            errors = done.stderr.decode(errors="replace").strip()
            cause = "" if "not a git repository" in errors else f" ({errors})"
            raise RemitError(
                f"{folder} is not in a git repository's checkout{cause}.\n"
                "Go to one, name one with --repo, or start one with `git init`."
            )
        root, git_dir, common_dir = map(Path, os.fsdecode(done.stdout).splitlines()[-3:])
        items = nul_split(await Git(folder)("config", "--list", "--show-scope", "-z"))
        # The "command" scope holds the host's own overrides, such as the one that turns hooks off.
        scoped = zip(items[::2], items[1::2], strict=True)
        settings = (item.partition("\n") for scope, item in scoped if scope != "command")
        config = {key: value if has_value else "true" for key, has_value, value in settings}
        return cls(root, git_dir, common_dir, config)

    @property
    def name(self) -> str:
        """The name that `Order.repo` holds."""
        return str(self.root)

    @property
    def hooks(self) -> Path:
        named = self.config.get("core.hookspath")
        return Path(os.path.normpath(self.root / Path(named).expanduser())) if named else self.original_dir / "hooks"

    @property
    def remote(self) -> tuple[str, str]:
        """The name and URL of `origin`, or else of the first remote. With no remote, "" and its own folder."""
        urls = {found[1]: url for key, url in self.config.items() if (found := re.fullmatch(r"remote\.(.+)\.url", key))}
        return ("origin", urls["origin"]) if "origin" in urls else next(iter(urls.items()), ("", str(self.root)))

    @property
    def object_format(self) -> str:
        return self.config.get("extensions.objectformat", "sha1")

    @property
    def empty_tree(self) -> str:
        return hashlib.new(self.object_format, b"tree 0\0").hexdigest()

    def blob_id(self, content: bytes) -> str:
        return hashlib.new(self.object_format, b"blob %d\0%b" % (len(content), content)).hexdigest()

    def user_rules(self, setting: str, default: str, local: str, *system: Path) -> bytes:
        """Joins the user's own ignore or attribute files, lowest precedence first."""
        usual = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git", default)
        files = (*system, self.root / Path(self.config.get(setting, usual)).expanduser(), self.original_dir / local)
        return b"\n".join(file.read_bytes() for file in files if file.is_file())

    @property
    def is_scratch(self) -> bool:
        return self.common_dir != self.original_dir

    async def scratch_copy(self, folder: Path) -> Self:
        """Returns a copy that reads this repository, with its refs as they are now, and writes only to `folder`.

        It pushes nothing, and updates no checkout.
        """
        assert self.git.git_dir
        git_dir = folder.resolve() / "scratch.git"
        shutil.rmtree(git_dir, ignore_errors=True)
        head = await self.git.maybe("symbolic-ref", "-q", "HEAD")
        head = f"ref: {head}" if head else await self.git.line("rev-parse", "HEAD")
        write_git_dir(git_dir, self.common_dir, self.config, object_stores(self.common_dir), head)
        (git_dir / "packed-refs").write_bytes(await self.git("for-each-ref", "--format=%(objectname) %(refname)"))
        if (self.common_dir / "info/attributes").is_file():
            shutil.copy(self.common_dir / "info/attributes", git_dir / "info")
        settings = {"include.path": str(self.common_dir / "config"), "gc.auto": "0", "maintenance.auto": "false"}
        if promisor := self.config.get("extensions.partialclone"):
            settings[f"remote.{promisor}.promisor"] = "true"  # git reads no extension from an included file.
        add_settings(git_dir, settings | {"lfs.storage": "lfs"})
        scratch = copy.copy(self)
        scratch.common_dir, scratch.git = git_dir, Git(self.root, git_dir)
        scratch.lfs = LfsStore(git_dir / "lfs", (self.lfs.folder, *self.lfs.borrowed))
        scratch.trees = Trees(scratch.git, scratch.lfs, self.trees.promisors)
        scratch.fetched, scratch.submodules = {}, {}
        return scratch

    def unwritable_folder(self) -> Path | None:
        """A folder that keeping or landing work writes to, and that this process may not."""
        folders = (self.common_dir, self.common_dir / "objects", self.common_dir / "refs")
        return next((folder for folder in folders if not os.access(folder, os.W_OK)), None)

    async def current_branch(self) -> str | None:
        ref = await self.git.maybe("symbolic-ref", "-q", "HEAD")
        return ref.removeprefix("refs/heads/") if ref else None

    async def shows(self, branch: str) -> bool:
        """Whether the files in the checkout are that branch's, with the user's edits."""
        return await self.current_branch() == branch

    def is_remote(self, branch: str) -> bool:
        """Whether the branch is read and moved on a remote, so that no checkout here follows it."""
        return False

    async def tip(self, branch: str) -> str | None:
        return await self.git.maybe("show-ref", "--verify", "--hash", f"refs/heads/{branch}")

    async def find_commit(self, name: str) -> str | None:
        return await self.git.maybe("rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}")

    async def has(self, commit: str) -> bool:
        return await self.git.maybe("cat-file", "-e", f"{commit}^{{commit}}") is not None

    async def checkout_file(self, path: str) -> bytes | None:
        """Reads a file from the user's checkout, uncommitted changes included."""
        return (self.root / path).read_bytes() if (self.root / path).is_file() else None

    async def uncommitted(self) -> str | None:
        """Returns a commit, on no branch, with the checkout's changes to tracked files."""
        return None if self.is_scratch else await self._as_user.maybe("stash", "create")

    async def contains(self, branch: str, commit: str) -> bool:
        tip = await self.tip(branch)
        return tip is not None and (tip == commit or await self.is_ancestor(commit, tip))

    async def is_ancestor(self, commit: str, of: str) -> bool:
        return await self.git.maybe("merge-base", "--is-ancestor", commit, of) is not None

    async def describe(self, commit: str, format: str) -> str:
        return await self.git.line("log", "-1", "--no-show-signature", f"--format={format}", commit, "--")

    async def move(self, branch: str, new: str, old: str | None, reason: str) -> bool:
        """Point the branch at `new`, only if it is still at `old` (or absent, for None)."""
        try:
            await self._as_user("update-ref", "-m", f"remit: {reason}", f"refs/heads/{branch}", new, old or "")
        except GitError:
            if await self.tip(branch) == old:
                raise
            return False
        return True

    async def delete_branch(self, branch: str) -> None:
        """git refuses, and the branch stays, if someone has it checked out."""
        await self.git.attempt("branch", "-D", "--", branch)

    async def commit(self, tree: str, parent: str, message: str, merged: str | None = None) -> str:
        """Makes a commit in the user's name, signed if their settings ask for it."""
        args = ("commit-tree", "-p", parent, *(("-p", merged) if merged else ()), tree)
        if not is_true(self.config.get("commit.gpgsign", "")):
            self.trees.made(tree, commit := await self._as_user.line(*args, input=message.encode()))
            return commit
        try:
            return await self._as_user.line(*args, "-S", input=message.encode(), timeout=_SIGNING_SECONDS)
        except GitError as error:
            raise Pause(
                f"commit.gpgsign is on, and the commit could not be signed ({error}).\n"
                "Unlock your signing key, then resume."
            ) from None

    async def add_note(self, commit: str, text: str) -> None:
        await self._as_user("notes", f"--ref={NOTES}", "add", "-f", "-F", "-", commit, input=text.encode())

    async def note(self, commit: str) -> str | None:
        return await self.git.maybe("notes", f"--ref={NOTES}", "show", commit)

    def lock(self) -> AbstractAsyncContextManager[None]:
        """Held while a note is written and a ref moves."""
        return heartbeat_lock(self.common_dir / "remit.lock", _LOCK_SECONDS)

    def queue(self, target: str, patience: float) -> AbstractAsyncContextManager[None]:
        """Held by the front of the merge queue, while it is checked on top of the target and lands."""
        return heartbeat_lock(
            self.common_dir / f"remit-{hashlib.sha256(target.encode()).hexdigest()[:8]}.lock", patience
        )

    @property
    def _as_user(self) -> Git:
        """git with the user's name and email, or Remit's for whichever they have not set."""

        def is_set(variable: str) -> bool:
            _, role, part = variable.lower().split("_")
            sections = (role, "user")
            return bool(os.environ.get(variable)) or any(self.config.get(f"{name}.{part}") for name in sections)

        return self.git.with_env(**{name: value for name, value in REMIT_IDENTITY.items() if not is_set(name)})
