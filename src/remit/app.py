"""The settings and the store, and the repositories and workspaces that follow from them."""

import getpass
import os
import secrets
import shutil
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from remit.domain.check import Check
from remit.domain.errors import Pause
from remit.domain.order import Order
from remit.domain.ticket import Ticket
from remit.settings import remotes
from remit.settings.home import Home
from remit.settings.load import load_settings
from remit.settings.user import Project, Repo, Settings
from remit.store import Store
from remit.store.locks import file_lock

# Commands that only read need no workspace, and load a tenth faster without it.
if TYPE_CHECKING:
    from remit.git import Repository
    from remit.git.remote import Login, Remote
    from remit.workspace.baselines import SharedBaselines
    from remit.workspace.workspace import Workspace


@dataclass(frozen=True)
class App:
    home: Home
    settings: Settings

    @classmethod
    def load(cls) -> Self:
        home = Home.find()
        return cls(home, load_settings(home))

    @cached_property
    def store(self) -> Store:
        return Store(self.home.make_state(), self.settings.database_url)

    def reloaded(self) -> Self:
        """With the settings as they are now, and the same store."""
        app = replace(self, settings=load_settings(self.home))
        vars(app).update(store=self.store, baselines=self.baselines)
        return app

    @property
    def user(self) -> str:
        try:
            return getpass.getuser()
        except (KeyError, OSError):  # A container may run under an id that has no name.
            return f"uid {os.getuid()}"

    def folder(self, ticket: str) -> Path:
        return self.home.state / "work" / ticket

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A temporary folder for work outside a ticket. If the process is killed, `gc` removes it."""
        from remit.sandbox import remove_tree

        folder = self.home.make_state() / "scratch" / secrets.token_hex(4)
        with file_lock(folder / "lock", wait=False):
            try:
                yield folder
            finally:
                remove_tree(folder)

    def is_abandoned(self, ticket: Ticket) -> bool:
        """Whether a running ticket's worker is dead, or has been silent for longer than its lease."""
        if ticket.status != "running":
            return False
        lease = self.settings.limits.lease_seconds
        return self.store.liveness.is_gone(ticket) or self.store.seconds_since_heartbeat(ticket.id) > lease

    def require_disk(self) -> None:
        """Pause before the disk is full, when a check would fail and the agent be blamed."""
        free, least = shutil.disk_usage(self.home.state).free // 2**20, self.settings.limits.free_disk_mb
        if free < least:
            raise Pause(
                f"the disk of {self.home.state} has less than {least} MB free (`limits.free_disk_mb`).\n"
                "Free some space, with `remit gc` for one."
            )

    @cached_property
    def baselines(self) -> "dict[object, SharedBaselines]":
        """By all that may change a check's result: the repository, and the sandbox with its grants."""
        return {}

    async def repository(self, name_or_folder: str) -> "Repository":
        """By its name in [repos], by its folder, or as an order names it."""
        from remit.git import Clone, Repository, RepositoryUnreachable

        repos = self.settings.repos
        is_url = remotes.is_url(name_or_folder) and not Path(name_or_folder).is_dir()
        named = repos.get(name_or_folder)
        if is_url and not named:
            url = remotes.without_credentials(name_or_folder)
            if not (named := next((entry for entry in repos.values() if entry.name == url), None)):
                raise RepositoryUnreachable(
                    f'{self.home.config} on {socket.gethostname()} has no repository with url = "{url}".\n'
                    "Add one under [repos.NAME]."
                )
        if named and named.url:
            return await Clone.of(named.url, self.home.make_state() / "clones", self._login(named.project))
        folder = named.path if named else Path(name_or_folder).expanduser()
        if self.settings.database_url and folder.is_absolute() and not folder.is_dir():
            raise RepositoryUnreachable(
                f"{folder} is not a folder on {socket.gethostname()}, so only a machine that has it can work there.\n"
                "For every worker to reach a repository, give it a `url` under [repos.NAME]."
            )
        return await Repository.open(folder)

    def project_of(self, repo: str) -> Project | None:
        """Its place on a forge, for a repository as an order names it."""
        repos = self.settings.repos.values()
        return next((entry.project for entry in repos if entry.project and entry.name == repo), None)

    async def forge_remote(self, repo: "Repository") -> "Remote | None":
        """A checkout's remote for its project. None if it has no project, or its forge is not set up."""
        from remit.git.remote import Remote

        project = self.project_of(repo.name)
        login = self._login(project)
        return await Remote.of(repo, project.name, login) if project and login else None

    def _login(self, project: Project | None) -> "Login | None":
        from remit.credentials import login_for

        table = self.settings.forge_table(project.forge) if project else None
        return login_for(table) if table else None

    def settings_for(self, repo: "Repository") -> Repo:
        return next((entry for entry in self.settings.repos.values() if entry.name == repo.name), Repo(path=repo.root))

    def workspace(
        self, repo: "Repository", order: Order, folder: Path, checks: Sequence[Check] = (), *, remember: bool = False
    ) -> "Workspace":
        """With `remember`, an install from the base serves later tickets too, so that must be the target's own."""
        from remit.sandbox import Limits
        from remit.sandbox.carry import without_venvs
        from remit.workspace.workspace import Workspace

        limits, grants = self.settings.limits, self.settings_for(repo).sandbox
        return Workspace(
            repo=repo,
            folder=folder,
            home=self.home,
            wanted=order.sandbox,
            grants=grants,
            image=(grants.image or order.image) if order.sandbox == "container" else None,
            # A sandbox that fills the disk is ended well before the whole board would pause.
            limits=Limits(limits.memory_mb, limits.processes, limits.disk_mb, 3 * limits.free_disk_mb),
            carry=without_venvs(repo.root, order.carry) if order.sandbox == "container" else order.carry,
            prepare=order.prepare,
            timeout=limits.check_minutes * 60,
            checks=tuple(checks),
            checks_detected=order.checks_detected,
            skip_checks=order.skip_checks,
            remembered_bytes=limits.environments_mb * 2**20 if remember else None,
        )
