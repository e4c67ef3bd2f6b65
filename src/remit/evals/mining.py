"""Builds tasks from a repository's history: commits whose tests fail before them and pass after."""

import os
import re
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass
from pathlib import Path

import tomlkit

from remit.app import App
from remit.domain.check import Check
from remit.domain.errors import CannotStart, RemitError
from remit.domain.mandate import Mandate
from remit.domain.order import SandboxChoice
from remit.domain.proof import read_matrix
from remit.domain.wording import headline, listed, printable
from remit.evals.grading import Grader, InvalidTask
from remit.evals.suite import Hidden, Solution, Task
from remit.gate.prover import Prover
from remit.git import Change, GitError, Repository
from remit.projects import changes_dependencies, is_test_file
from remit.settings.project import ProjectSettings
from remit.workspace.target import Target, checkout_order
from remit.workspace.workspace import PrepareFailed, Workspace

_MAX_FILES = 20
_TRAILER = re.compile(r"(?im)^(?:[\w-]+-by|change-id|cc|remit-[\w-]+): .*\n?")
_HEADER = """\
# Tasks from this repository's history. Each request is a commit's message: read them, and
# reword those that do not say enough to solve the task, such as the names that its tests call.
"""


@dataclass(frozen=True)
class MinedTask:
    name: str
    task: Task
    failing: tuple[str, ...]


@dataclass(frozen=True)
class SkippedCommit:
    commit: str
    reason: str
    detail: str = ""


@dataclass(frozen=True)
class Miner:
    app: App
    repo: Repository
    checks: Sequence[Check]
    """If empty, the checks of `remit.toml` are used, or else those detected at each commit."""
    sandbox: SandboxChoice

    async def mine(self, start: str, limit: int) -> AsyncGenerator[MinedTask | SkippedCommit, None]:
        """Yields a result for each commit, newest first. Merges are left out, but not the commits they merged."""
        if not (tip := await self.repo.find_commit(start)):
            raise RemitError(f"{self.repo.name} has no commit {start!r}.\nName one as git does, such as HEAD.")
        order, project = await checkout_order(self.repo, self.sandbox)
        history = await self.repo.git.line("rev-list", "--parents", "--no-merges", "--min-parents=1", f"-{limit}", tip)
        with self.app.scratch() as folder:
            workspace = self.app.workspace(self.repo, order, folder / "work", self.checks or project.checks or ())
            for commit, parent in map(str.split, history.splitlines()):
                try:
                    yield await self._task(workspace, project, parent, commit)
                except InvalidTask as error:
                    yield SkippedCommit(commit, *str(error).split("\n", 1))
                except (PrepareFailed, CannotStart) as error:
                    yield SkippedCommit(commit, "its dependencies cannot be installed", str(error))

    async def _task(self, workspace: Workspace, project: ProjectSettings, parent: str, commit: str) -> MinedTask:
        changes = await self.repo.trees.changes(parent, commit)
        self._require_task_like(changes)
        request = printable(_TRAILER.sub("", await self.repo.describe(commit, "%B"))).strip()
        if not re.search(r"\w", request):
            raise InvalidTask("it has no message")
        settings = project.model_copy(update={"checks": tuple(self.checks) or project.checks or None})
        checks = Target(self.repo, "", await self.repo.trees.list(commit), settings).checks()
        if not (checks := tuple(check for check in checks if check.applies_to(change.path for change in changes))):
            raise InvalidTask("no check was found for it")
        try:
            paths = tuple(change.path for change in changes if not is_test_file(change.path))
            hidden = Hidden(checks=tuple(map(str, checks)), paths=paths)
        except ValueError:
            raise InvalidTask("it changes a file whose name cannot be written as a glob") from None
        expected = await (await Grader.of(workspace, hidden, parent, commit)).expected_results()
        task = Task(
            request=request[:100_000],
            repo=self.repo.name,
            base=parent,
            checks=checks,
            prepare=project.prepare,
            carry=project.carry,
            allow=() if await _keeps_old_tests(workspace, parent, commit, checks) else ("edit_tests",),
            hidden=hidden,
            solution=Solution(commit=commit),
        )
        words = re.findall(r"[a-z0-9]+", headline(request, 200).lower())[:4]
        return MinedTask("-".join([commit[:8], *words])[:48].rstrip("-"), task, expected.failing)

    def _require_task_like(self, changes: Sequence[Change]) -> None:
        tests = [change for change in changes if is_test_file(change.path)]
        if not any(change.new for change in tests):
            raise InvalidTask("it adds or changes no test")
        if len(tests) == len(changes):
            raise InvalidTask("it changes only tests")
        if len(changes) > _MAX_FILES:
            raise InvalidTask(f"it changes more than {_MAX_FILES} files")
        content = self.repo.trees.content
        if any(changes_dependencies(change.path, content(change.old), content(change.new)) for change in changes):
            raise InvalidTask("it changes dependencies")


async def _keeps_old_tests(workspace: Workspace, parent: str, commit: str, checks: tuple[Check, ...]) -> bool:
    """Whether the gate would let the commit through without `edit_tests`."""
    mandate = Mandate(origin="eval", requester="", policy_version="", checks=checks)
    tree = await workspace.repo.trees.id(commit)
    try:
        found = read_matrix(await Prover(workspace, network=False).matrix(parent, tree, mandate), mandate)
    except GitError:
        raise
    except RemitError as error:
        raise InvalidTask(f"its checks cannot run on the commit before it\n{error}") from None
    return not (found.failures or found.needs_approval)


def suite_text(found: Sequence[MinedTask], repo: str) -> str:
    """Returns the suite as TOML, with `repo` as each task's repository."""
    parts = [_HEADER]
    for mined in found:
        task = mined.task
        assert task.solution
        fields = {
            "request": tomlkit.string(task.request, multiline="\n" in task.request),
            "repo": repo,
            "base": task.base,
            "checks": list(task.hidden.checks),
            **task.model_dump(mode="json", include={"prepare", "carry", "allow"}, exclude_defaults=True),
            "hidden": task.hidden.model_dump(mode="json", exclude={"files"}),
            "solution": {"commit": task.solution.commit},
        }
        failing = " ".join(printable(listed(mined.failing, 4)).split())
        parts.append(f"# Failing before: {failing}\n{tomlkit.dumps({'tasks': {mined.name: fields}})}")
    return "\n".join(parts)


def repo_path_for(suite: Path, repo: Repository) -> str:
    """Returns the repository's path, relative to the suite if they are close, so that both can be moved together."""
    relative = os.path.relpath(repo.root, suite.resolve().parent)
    return str(repo.root) if relative.count("..") > 2 else relative if relative.startswith(".") else f"./{relative}"
