"""One ticket's folder: its worktrees, and the sandboxes around them."""

import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from remit.domain.errors import RemitError
from remit.domain.manifests import changes_dependencies, is_manifest
from remit.git import Confinement, Repository, Tree, Worktree
from remit.projects import detect_prepare, needs_prepare
from remit.sandbox import Kind, Layout, Sandbox, choose, remove_tree
from remit.settings.home import Home
from remit.settings.user import SandboxGrants

# The gate never reads a cache that the agent could have written.
Owner = Literal["agent", "gate"]


class PrepareFailed(RemitError):
    """Installing the dependencies failed. The message has the command and its output."""


@dataclass
class Workspace:
    repo: Repository
    folder: Path
    home: Home
    wanted: Literal["auto", "none"]
    grants: SandboxGrants
    carry: tuple[str, ...]
    prepare: tuple[str, ...] | None
    """None leaves it to detection."""
    timeout: float
    """Seconds for one check, hook or install."""
    caches: Path | None = None
    """Where the sandboxes' caches are, if not in `folder`."""
    hide: tuple[Path, ...] = ()
    """What no sandbox may show, beside Remit's own folders."""

    @property
    def kind(self) -> Kind:
        return choose(self.wanted)

    @property
    def hidden(self) -> tuple[Path, ...]:
        return self.home.state, self.home.config.parent, *self.hide

    def worktree(self, name: str) -> Worktree:
        return Worktree(self.repo, self.folder / name, self.carry, Confinement(self.wanted, self.hidden))

    @asynccontextmanager
    async def checkout(self, owner: Owner, base: str, tree: str) -> AsyncIterator[Worktree]:
        """A clean checkout of `tree`, with fresh carry folders, that is thrown away afterwards."""
        worktree = self.worktree(f"checkout-{secrets.token_hex(4)}")
        try:
            commit = base if tree == base else await self.repo.trees.commit(tree, base, "candidate")
            await self.set_up(worktree, owner, base, commit)
            yield worktree
        finally:
            remove_tree(worktree.folder)

    async def set_up(self, worktree: Worktree, owner: Owner, base: str, commit: str) -> None:
        """Check out a commit on top of `base`, and install its dependencies if they are not at hand.

        Installs have network. Unless the commit changes the dependencies, which takes a grant,
        they run on `base`, before any of an agent's code is there.
        """
        trees = self.repo.trees
        changed = commit != base and any(
            is_manifest(it.path) and changes_dependencies(it.path, trees.content(it.old), trees.content(it.new))
            for it in await trees.changes(base, commit)
        )
        source = commit if changed else base
        commands = self.install_commands(await trees.list(source), only_if_needed=not changed)
        await worktree.create(source if commands else commit, base)
        if not commands:
            return
        try:
            await self.install(worktree, owner, commands)
        except PrepareFailed:
            # A detected install is a guess, and the checks may well run without it.
            if changed or self.prepare is not None:
                raise
        await worktree.ignore_untracked()
        if not changed:
            await worktree.switch(commit, commit)

    def sandbox(
        self,
        worktree: Worktree,
        owner: Owner,
        *,
        network: bool,
        read: tuple[Path, ...] = (),
        write: tuple[Path, ...] = (),
        programs: tuple[Path, ...] = (),
        name: str = "sandbox",
    ) -> Sandbox:
        layout = Layout(
            tree=worktree.tree,
            checkout=self.repo.root,
            private=worktree.folder / name,
            cache=(self.caches or self.folder) / f"{owner}-cache",
            carry=self.carry,
            read=(*worktree.git_data, *self.grants.read, *read, *programs),
            write=write,
            hide=self.hidden,
            ports=tuple(self.grants.ports),
            env=tuple(self.grants.env),
            network=network,
            programs=programs,
        )
        return Sandbox(self.kind, layout)

    def install_commands(self, tree: Tree, *, only_if_needed: bool) -> Sequence[str]:
        if self.prepare is not None:
            return self.prepare
        if only_if_needed and not needs_prepare(tree, self.repo.root):
            return ()
        return detect_prepare(tree, self.repo.root)

    async def install(self, worktree: Worktree, owner: Owner, commands: Sequence[str]) -> str:
        """Run install commands, with network, and return their output. No other sandbox may be open here."""
        transcript = []
        async with self.sandbox(worktree, owner, network=True) as sandbox:
            for command in commands:
                output = await sandbox.run(command, timeout=self.timeout, limit=4_000)
                transcript.append(f"$ {command}\n{output.excerpt}".rstrip())
                if output.exit_code != 0:
                    end = "timed out" if output.exit_code is None else f"exited with {output.exit_code}"
                    raise PrepareFailed(
                        f"the dependencies could not be installed. `{command}` {end}:\n{output.excerpt.strip()}"
                    )
        return "\n".join(transcript)
