"""Resolves the repository and commits of each task in a suite."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from remit.app import App
from remit.domain.errors import RemitError
from remit.domain.wording import listed
from remit.evals.suite import Suite, Task
from remit.git import Repository
from remit.settings.validation import dotted


@dataclass(frozen=True)
class Case:
    name: str
    task: Task
    source: Repository | None = None
    """None for a task that brings its own files."""
    base: str = ""
    solution: str = ""

    @property
    def fingerprint(self) -> str:
        """A hash of everything in the task that could change a result."""
        task = self.task.model_dump_json(exclude={"repo": True, "base": True, "solution": {"commit"}})
        return hashlib.sha256(f"{self.name} {self.base} {self.solution} {task}".encode()).hexdigest()


async def find_cases(app: App, suite: Suite, wanted: Sequence[str] = ()) -> list[Case]:
    """Resolves the tasks named in `wanted`, or all of them if it is empty."""
    if unknown := [name for name in wanted if name not in suite.tasks]:
        raise RemitError(f"--task: the suite has no task {unknown[0]!r}.\nIt has {listed(suite.tasks, 20)}.")
    return [await _resolve(app, suite, name) for name in suite.tasks if name in wanted or not wanted]


async def _resolve(app: App, suite: Suite, name: str) -> Case:
    task = suite.tasks[name]
    if not (task.repo and task.base):
        return Case(name, task)

    def invalid(field: str, problem: str) -> RemitError:
        return RemitError(f"{suite.file}: {dotted(('tasks', name))}.{field} {problem}")

    try:
        folder = suite.file.parent / Path(task.repo).expanduser()
        source = await app.repository(task.repo if task.repo in app.settings.repos else str(folder))
    except (RemitError, RuntimeError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise invalid(
            "repo", f"cannot be used: {cause}\nGive a path from the suite's folder, or a name from [repos]."
        ) from None

    async def commit(field: str, revision: str) -> str:
        if revision.isprintable() and (found := await source.find_commit(revision)):
            return found
        raise invalid(field, f"is no commit of {source.name}.\nFetch it there, or name another.")

    base = await commit("base", task.base)
    if suite.file.is_relative_to(source.root):
        committed = (await source.trees.list(base)).read(suite.file.relative_to(source.root).as_posix())
        if committed and name.encode() in committed:
            raise invalid("base", "holds this suite, where an agent could read it.\nName an earlier commit.")
    solution = task.solution and task.solution.commit
    return Case(name, task, source, base, await commit("solution.commit", solution) if solution else "")
