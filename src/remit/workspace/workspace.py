"""One ticket's folder: its worktrees, their environments, and the sandboxes around them."""

import asyncio
import os
import secrets
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import Literal

from remit import projects
from remit.domain.check import Check
from remit.domain.errors import CannotStart, RemitError
from remit.domain.order import SandboxChoice
from remit.git import FilterSandbox, Repository, Tree, Worktree
from remit.projects import Derived, Project
from remit.sandbox import Kind, Layout, Limits, Sandbox, choose, remove_tree
from remit.sandbox.carry import copy_entry
from remit.sandbox.kinds.container import proven_image
from remit.settings.home import Home
from remit.settings.user import SandboxGrants
from remit.workspace.environment import Build, Environment, key_for
from remit.workspace.environments import EnvironmentStore
from remit.workspace.installer import EXCERPT_CHARS, Installer, install_failure

# The gate never reads a cache that the agent or a probe could have written.
Owner = Literal["agent", "gate", "probe"]


class PrepareFailed(RemitError):
    """The changed manifests cannot be installed. The message has the command and its output."""


@dataclass(frozen=True)
class BuildResult:
    seconds: float = 0
    error: str = ""
    stale: bool = False
    """`prepare` could not run again offline, so its output still comes from the target's source."""


@dataclass
class Workspace:
    repo: Repository
    folder: Path
    home: Home
    wanted: SandboxChoice
    grants: SandboxGrants
    carry: tuple[str, ...]
    prepare: tuple[str, ...] | None
    """The install commands from remit.toml. None leaves them to detection."""
    timeout: float
    """Seconds for one check, hook or install."""
    limits: Limits = field(default_factory=Limits)
    image: str | None = None
    """None unless the sandbox is a container."""
    checks: tuple[Check, ...] = ()
    checks_detected: bool = False
    """Nobody named the checks, so the project's CI may add to them."""
    skip_checks: tuple[str, ...] = ()
    remembered_bytes: int | None = None
    """The disk budget for remembered environments. None stores none, for a base that may not be the target's."""
    caches: Path | None = None
    """Where the sandboxes' caches are, if not in `folder`."""
    hide: tuple[Path, ...] = ()
    """What no sandbox may show, beside Remit's own folders."""
    forked_from: str = ""
    """The target, if a base may be on a branch that holds an agent's unmerged work."""
    on_install: Callable[[str], None] = lambda command: None
    _environments: dict[tuple[str, bool], Environment] = field(default_factory=dict)
    _used_by: dict[Path, Environment] = field(default_factory=dict)
    _built: dict[Path, BuildResult] = field(default_factory=dict)
    _linked_folders: tuple[Path, ...] | None = None
    _install_lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def kind(self) -> Kind:
        return choose(self.wanted)

    @property
    def conditions(self) -> object:
        """Equal for two workspaces in which a check runs in the same way."""
        return self.repo.name, self.wanted, self.image, self.grants.model_dump_json(), self.carry, self.prepare

    @property
    def hidden(self) -> tuple[Path, ...]:
        return self.home.state, self.home.config.parent, *self.hide

    def worktree(self, name: str) -> Worktree:
        filters = FilterSandbox(self.wanted, self.hidden, projects.access, self.limits, self.image)
        return Worktree(self.repo, self.folder / name, filters)

    def project(self, tree: Tree, *, updating: bool = False) -> Project:
        named = not self.checks_detected
        image = proven_image(self.image) if self.image else None
        return Project(tree, self.repo.root, self.carry, ".", named, self.prepare is not None, updating, image)

    def derived(self, project: Project) -> tuple[tuple[Check, ...], Derived]:
        """Return the checks, and those that the project's CI may add to them."""
        if not self.checks_detected:
            return self.checks, Derived()
        # The same for every ticket on this tree, so that they share an environment.
        usual = projects.usual_checks(project, self.skip_checks)
        checks = tuple(dict.fromkeys((*usual, *(check for check in self.checks if not check.source))))
        return checks, projects.derive_checks(project, checks, self.skip_checks)

    async def environment(self, base: str, tree: str | None = None) -> Environment:
        """Return the target's environment, or a new one if `tree` changes the dependencies, which takes a grant.

        Installs have network, so they otherwise run on `base`, where none of an agent's code is.
        """
        trees = self.repo.trees
        if self.forked_from and (tip := await self.repo.tip(self.forked_from)):
            base, tree = await self.repo.git.maybe("merge-base", tip, base) or base, tree or base
        updating = tree not in (None, base) and any(
            projects.is_manifest(change.path)
            and projects.changes_dependencies(change.path, trees.content(change.old), trees.content(change.new))
            for change in await trees.changes(base, tree or base)
        )
        source = await trees.id(tree if tree and updating else base)
        async with self._install_lock:
            if (source, updating) not in self._environments:
                self._environments[source, updating] = await self._find_or_install(base, source, updating)
        found = self._environments[source, updating]
        if found.failure and updating:
            raise PrepareFailed(found.failure)
        if found.failure and self.prepare:
            raise CannotStart(found.failure)
        return found

    @asynccontextmanager
    async def checkout(
        self, owner: Owner, base: str, tree: str, environment: Environment | None = None
    ) -> AsyncIterator[Worktree]:
        """Yield a clean, built checkout of `tree` with fresh views, and delete it afterwards."""
        worktree = self.worktree(f"checkout-{secrets.token_hex(4)}")
        try:
            await self.set_up(worktree, owner, base, await self._commit(base, tree), environment)
            yield worktree
        finally:
            self._used_by.pop(worktree.folder, None)
            self._built.pop(worktree.folder, None)
            # Deleted in the background. The event loop waits for that when it closes.
            asyncio.get_running_loop().run_in_executor(None, remove_tree, worktree.folder)

    async def set_up(
        self, worktree: Worktree, owner: Owner, base: str, commit: str, environment: Environment | None = None
    ) -> None:
        """Check out a commit on top of `base`, give it its dependencies, and build it."""
        environment = environment or await self.environment(base, commit)
        tree = await self._create(worktree, base, commit, *environment.record.views)
        self.use(worktree, environment)
        builds, copies = list(environment.builds(tree)), environment.record.copies
        if installed := environment.installed:
            for entry in (entry for entry in copies if not os.path.lexists(worktree.tree / entry)):
                moves = {installed.root: self._layout(worktree, owner).resolved(self.kind).root}
                source = installed.files / entry
                await asyncio.to_thread(copy_entry, source, worktree.tree, PurePath(entry), worktree.folder, moves)
        await self.build(worktree, owner, builds)
        if builds or copies:
            await worktree.ignore_untracked()
        if builds and await worktree.touched():  # Undo any change that the build made to tracked files.
            await worktree.switch(commit, commit)

    async def build(self, worktree: Worktree, owner: Owner, builds: Sequence[Build]) -> BuildResult:
        """Run these on the worktree's files as they are now."""
        built, project = BuildResult(), self._used_by[worktree.folder].project
        async with self.sandbox(worktree, owner, network=False) as sandbox:
            for build in builds:
                output = await sandbox.run(build.command, timeout=self.timeout, limit=EXCERPT_CHARS)
                built = replace(built, seconds=built.seconds + output.seconds)
                if output.exit_code == 0:
                    continue
                if build.is_prepare and not projects.blames_source(output.excerpt, build.command, project):
                    built = replace(built, stale=True)
                else:
                    built = replace(built, error=built.error or f"$ {build.command}\n{output.excerpt.strip()}")
        self._built[worktree.folder] = built
        return built

    def use(self, worktree: Worktree, environment: Environment) -> None:
        """Use this environment in the worktree's sandboxes from now on."""
        self._used_by[worktree.folder] = environment

    def built(self, worktree: Worktree) -> BuildResult:
        return self._built.get(worktree.folder, BuildResult())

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
        layout = self._layout(worktree, owner)
        layout = replace(layout, read=(*layout.read, *read, *programs), write=write, programs=programs)
        return Sandbox(self.kind, replace(layout, private=worktree.folder / name, network=network))

    async def update(self, worktree: Worktree, tree: Tree) -> str | None:
        """Install a worktree's changed manifests in place, with network. No other sandbox may be open there.

        Returns the output, or None if there is nothing to run.
        """
        parts = await asyncio.to_thread(self._propose, self.project(tree, updating=True))
        transcript = []
        async with self.sandbox(worktree, "agent", network=True) as sandbox:
            for part in parts:
                for command in part.networked:
                    output = await sandbox.run(part.from_root(command), timeout=self.timeout, limit=EXCERPT_CHARS)
                    transcript.append(f"$ {command}\n{output.excerpt}".rstrip())
                    if output.exit_code != 0 and not part.installation.optional:
                        raise PrepareFailed(install_failure(part, command, output))
        return "\n".join(transcript) or None

    def _propose(self, project: Project) -> tuple[projects.Part, ...]:
        checks, derived = self.derived(project)
        return projects.propose(project, checks, derived.candidates, self.prepare)

    async def _find_or_install(self, base: str, source: str, updating: bool) -> Environment:
        tree = await self.repo.trees.list(source)
        if self._linked_folders is None:
            self._linked_folders = projects.linked_folders(self.repo.root, self.carry, await self.repo.trees.list(base))
        project = await asyncio.to_thread(self.project, tree, updating=updating)  # It may pull an image.
        parts = await asyncio.to_thread(self._propose, project)
        # An install runs code from its tree, so one made from unlanded work serves only that tree.
        facts = (self.repo.name, project.image.id if project.image else self.kind, source if updating else "")
        planned = Environment(project, tree, parts, await asyncio.to_thread(key_for, project, tree, parts, *facts))
        if not planned.key:
            return planned
        shared, own = EnvironmentStore(self.home.state / "environments"), EnvironmentStore(self.folder / "environments")
        store = own if updating or self.remembered_bytes is None else shared
        async with store.installing(planned.key):
            if found := shared.find(planned.key, tree) or own.find(planned.key, tree):
                return replace(planned, locked=found[0], record=found[1])
            made = await self._install(planned, store, base, source)
        if store is shared:
            await asyncio.to_thread(lambda: list(shared.trim(self.remembered_bytes or 0)))
        return made

    async def _install(self, planned: Environment, store: EnvironmentStore, base: str, source: str) -> Environment:
        locked, checkout = store.new(planned.key), self.worktree(f"checkout-{secrets.token_hex(4)}")
        try:
            await self._create(checkout, base, await self._commit(base, source))
            layout = self._layout(checkout, "gate")
            installer = Installer(planned, checkout, self.kind, layout, self.timeout, self.on_install)
            record = await installer.install_into(locked.folder)
        except BaseException:
            remove_tree(locked.folder)
            raise
        finally:
            remove_tree(checkout.folder)
        if all(planned.parts[at].installation.optional for at in record.failures):
            await asyncio.to_thread(locked.save, record)
        elif len(record.failures) == len(planned.parts):
            remove_tree(locked.folder)
            return replace(planned, record=record.model_copy(update={"views": (), "copies": ()}))
        return replace(planned, locked=locked, record=record)

    async def _commit(self, base: str, tree: str) -> str:
        trees = self.repo.trees
        return base if await trees.id(tree) == await trees.id(base) else await trees.commit(tree, base, "candidate")

    async def _create(self, worktree: Worktree, base: str, commit: str, *installed: str) -> Tree:
        tree = await self.repo.trees.list(commit)
        dependencies = (f"/{entry}" for entry in (*self.carry, *installed))
        await worktree.create(commit, base, [*projects.ignored(tree), *dependencies])
        return tree

    def _layout(self, worktree: Worktree, owner: Owner) -> Layout:
        environment = self._used_by.get(worktree.folder)
        return Layout(
            tree=worktree.tree,
            checkout=self.repo.root,
            private=worktree.folder / "sandbox",
            cache=(self.caches or self.folder) / f"{owner}-cache",
            carry=self.carry,
            read=(*worktree.git_data, *self.grants.read),
            hide=self.hidden,
            ports=tuple(self.grants.ports),
            hosts=tuple(self.grants.hosts),
            env=tuple(self.grants.env),
            limits=self.limits,
            image=self.image,
            toolchains=lambda layout: projects.access(layout, self._linked_folders or ()),
            environment=environment.installed if environment else None,
        )
