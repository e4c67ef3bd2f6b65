"""The checkout that all probes share. Nothing that runs in it is kept, or counts as evidence."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import PurePath

from remit.domain.check import Check
from remit.domain.proof import Cell
from remit.gate.cells import run_checks
from remit.gate.prover import Prover
from remit.git import Tree, Worktree
from remit.projects.build_errors import INCREMENTAL_OUTPUTS
from remit.projects.tree import name_of
from remit.sandbox import files, nofollow
from remit.workspace.environment import Environment


@dataclass
class ProbeCheckout:
    prover: Prover
    worktree: Worktree
    tree: str
    listing: Tree
    environment: Environment
    is_stale: bool
    """The build fails on the change as it is, so the tests may not be running its code."""
    keeps_caches: bool = True
    """Whether build folders, HOME and the temporary folder last from one probe to the next."""
    _originals: dict[str, nofollow.File | None] = field(default_factory=dict)
    _stamps: dict[str, int] = field(default_factory=dict)
    _is_used: bool = False

    async def put(self, path: str, content: bytes) -> bool:
        """Make this file the only difference from the change, and build. Returns whether that worked."""
        await self._clean()
        self._originals[path] = original = nofollow.read(self.worktree.tree, path)
        self._write(path, nofollow.File(original.mode if original else 0o100644, content))
        return await self._build()

    async def restore(self) -> None:
        await self._clean()
        await self._build()

    async def run(self, check: Check, timeout: float) -> Cell:
        """Each run has a new sandbox, so that no server or daemon lives on with another probe's code."""
        self._is_used = True
        workspace, network = self.prover.workspace, self.prover.network
        cells = await run_checks(
            workspace, self.worktree, "probe", self.tree, [check], network, lambda _: None, timeout
        )
        return cells[check]

    async def has_rewritten_files(self) -> bool:
        """Whether the last run changed a tracked file other than the probe's."""
        return any(path in self.listing.entries and path not in self._stamps for path in await self.worktree.touched())

    async def _build(self) -> bool:
        builds = list(self.environment.builds(self.listing))
        if not builds:
            return True
        self._is_used = True
        built = await self.prover.workspace.build(self.worktree, "probe", builds)
        return self.is_stale or not (built.error or built.stale)

    async def _clean(self) -> None:
        while self._originals:
            self._write(*self._originals.popitem())
        if not self._is_used:
            return
        touched, untracked = await asyncio.gather(self.worktree.touched(), self.worktree.untracked())
        for path in self._leftovers(untracked):
            await asyncio.to_thread(files.remove, self.worktree.tree, PurePath(path))
        if not self.keeps_caches:
            layout = self.prover.workspace.sandbox(self.worktree, "probe", network=False).layout
            for folder in (layout.home, layout.scratch):
                await asyncio.to_thread(files.remove_tree, folder)
        for path in touched:  # Such as a snapshot that a test wrote again.
            if (entry := self.listing.entries.get(path)) and entry.is_file and path not in self._stamps:
                self._write(path, nofollow.File(int(entry.mode, 8), self.listing.read(path) or b""))
                del self._stamps[path]

    def _leftovers(self, untracked: Sequence[str]) -> list[str]:
        record = self.environment.record
        installed = [PurePath(entry) for entry in (*record.views, *record.copies, *self.prover.workspace.carry)]
        return [
            path
            for path in untracked
            if not any(entry.is_relative_to(path) or PurePath(path).is_relative_to(entry) for entry in installed)
            and not (self.keeps_caches and name_of(path) in INCREMENTAL_OUTPUTS)
        ]

    def _write(self, path: str, file: nofollow.File | None) -> None:
        if not nofollow.write(self.worktree.tree, path, file):
            raise OSError(f"{path} could not be written")
        # Caches go by a file's size and time, some in whole seconds, so each version gets a later second of its own.
        stamp = self._stamps[path] = max(int(time.time()), self._stamps.get(path, 0)) + 1
        *folders, name = path.split("/")
        if file:
            with nofollow.walk(self.worktree.tree, folders) as folder:
                os.utime(name, (stamp, stamp), dir_fd=folder, follow_symlinks=False)


@asynccontextmanager
async def probe_checkout(prover: Prover, base: str, tree: str) -> AsyncIterator[ProbeCheckout]:
    workspace = prover.workspace
    environment, listing = await workspace.environment(base, tree), await workspace.repo.trees.list(tree)
    async with workspace.checkout("probe", base, tree, environment) as worktree:
        built = workspace.built(worktree)
        yield ProbeCheckout(prover, worktree, tree, listing, environment, is_stale=built.stale or bool(built.error))
