"""A suite's folder in the state folder: its store, copies and results, all kept apart from the user's board."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from remit.app import App
from remit.domain.check import Check
from remit.domain.errors import RemitError
from remit.domain.order import Order, SandboxChoice
from remit.evals.cases import Case
from remit.evals.suite import Suite
from remit.git import Repository
from remit.sandbox import remove_tree
from remit.settings.home import Home
from remit.settings.user import Repo, Settings
from remit.store import Store
from remit.store.locks import file_lock
from remit.workspace.workspace import Workspace


@dataclass(frozen=True)
class IsolatedApp(App):
    """An app whose sandboxes hide the paths in `hide`, even inside a toolchain or a folder that the settings show."""

    hide: tuple[Path, ...] = ()

    def workspace(
        self, repo: Repository, order: Order, folder: Path, checks: Sequence[Check] = (), *, remember: bool = False
    ) -> Workspace:
        # Each trial has a copy of its own, so nothing that it installs could serve another.
        return replace(super().workspace(repo, order, folder, checks), hide=self.hide)


class SuiteFolder:
    def __init__(
        self, user: App, suite: Suite, cases: Sequence[Case], sandbox: SandboxChoice, page: Path | None = None
    ) -> None:
        self.user = user
        self.sandbox = sandbox
        state = user.home.make_state()
        hide = [state, suite.file, *(folder / ".git" for folder in suite.file.parents), *filter(None, [page])]
        hide += [path for case in cases if case.source for path in (case.source.root, case.source.common_dir)]
        self.folder = state / "evals" / f"{suite.name[:40]}-{hashlib.sha256(bytes(suite.file)).hexdigest()[:8]}"
        self.hide = tuple(dict.fromkeys(path.resolve() for path in hide if path.exists()))

    @contextmanager
    def locked(self, *, fresh: bool = False) -> Iterator[None]:
        with file_lock(self.folder.with_name(f"{self.folder.name}.lock"), wait=False) as held:
            if not held:
                raise RemitError("this suite is being run by another process.\nWait for that to end, or stop it.")
            if fresh:
                remove_tree(self.folder)
            self.folder.mkdir(exist_ok=True)
            yield

    @cached_property
    def store(self) -> Store:
        return Store(self.folder)

    def app(self, settings: Settings, case: Case, copy: Path) -> App:
        """Returns an app for one copy. It has the source's grants, except any that could reveal the solution."""
        granted = self.user.settings_for(case.source) if case.source else Repo(path=copy)
        read = [path for path in granted.sandbox.read if not any(map(path.resolve().is_relative_to, self.hide))]
        repo = Repo(
            path=copy,
            allow=[action for action in granted.allow if action != "network"],
            sandbox=granted.sandbox.model_copy(update={"read": read}),
        )
        # MCP servers run outside the sandbox.
        overrides = {"repos": {"copy": repo}, "mcp": {}, "database_url": None, "temporal": None}
        app = IsolatedApp(Home(self.user.home.config, self.folder), settings.model_copy(update=overrides), self.hide)
        vars(app)["store"] = self.store
        return app
