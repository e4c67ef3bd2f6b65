"""A proposed set-up, and what installing it gave."""

import hashlib
import json
import os
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from remit.git import Tree
from remit.projects import Part, Project, install_inputs, only_installs
from remit.projects.tree import name_of, within
from remit.sandbox import Installed
from remit.sandbox.carry import source_of
from remit.workspace.environments import Held, Record, changed_since

_STAMP_DEPTH = 3  # .venv/lib/python3.x/site-packages


@dataclass(frozen=True)
class Build:
    command: str
    is_prepare: bool = False
    """It was written to run with network, so it may fail offline through no fault of the work."""


@dataclass(frozen=True)
class Environment:
    project: Project
    source: Tree
    """The tree that it is for."""
    parts: tuple[Part, ...]
    key: str = ""
    """Empty where nothing is installed."""
    record: Record = field(default_factory=Record)
    held: Held | None = None

    @property
    def installed(self) -> Installed | None:
        return self.held.installed(self.record) if self.held else None

    @property
    def failure(self) -> str | None:
        """Why the checks cannot be expected to run. One project of several may fail while work goes on in another."""
        needed = [at for at, part in enumerate(self.parts) if not part.how.optional]
        failed = [at for at in needed if at in self.record.failures]
        is_fatal = failed and (failed == needed or any(self.parts[at].folder == "." for at in failed))
        return self.record.failures[failed[0]] if is_fatal else None

    def builds(self, tree: Tree) -> Iterator[Build]:
        """What a checkout of this tree must run, offline, for nothing in it to come from another tree's source."""
        inputs = {*install_inputs(self.source), *install_inputs(tree)} if self.parts else ()
        edited = [path for path in inputs if self.source.entries.get(path) != tree.entries.get(path)]
        for at, part in enumerate(self.parts):
            if part.given and changed_since(self.record, tree):
                again = (it for it in part.how.install if at in self.record.unfinished or not only_installs(it))
                yield from (Build(command, is_prepare=True) for command in again)
            is_stale = at in (*self.record.unfinished, *self.record.generating) or any(
                within(part.folder, path) for path in edited
            )
            commands = (is_stale and part.how.rebuild) or part.how.build
            yield from (Build(part.from_root(command)) for command in commands)


def key_for(project: Project, tree: Tree, parts: Sequence[Part], *more: str) -> str:
    """All that an install's result depends on, but for the address of the package index."""
    if not any(part.how.tools or part.how.install or part.how.warm for part in parts):
        return ""
    facts = [
        more,
        [(part.folder, part.how.tools, part.how.install, part.how.warm) for part in parts],
        [(path, tree.entries[path].id) for path in install_inputs(tree)],
        [_version(command) for command in sorted({it for part in parts for it in part.how.versions})],
        [(entry, _stamp(source, _STAMP_DEPTH)) for entry, source in starting_points(project, parts).items()],
    ]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:16]


def starting_points(project: Project, parts: Sequence[Part]) -> dict[str, Path]:
    """The user's carried folders that the install goes on from, in a copy."""
    written = {name for part in parts if part.how.install for name in part.how.makes}
    is_given = any(part.given for part in parts)
    sources = {entry: source_of(project.checkout, entry) for entry in project.carried}
    return {
        entry: source
        for entry, source in sources.items()
        if source and source.is_dir() and (is_given or name_of(entry) in written)
    }


def _version(command: str) -> str:
    try:
        done = subprocess.run(shlex.split(command), cwd="/", capture_output=True, timeout=60, check=False)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return (done.stdout + done.stderr).decode(errors="replace")


def _stamp(folder: Path, depth: int) -> int:
    """Changes when a package is added or removed, and not when a test runner writes its cache."""
    try:
        entries = [it for it in os.scandir(folder) if not it.name.startswith((".", "__pycache__"))]
        own = sum(it.stat(follow_symlinks=False).st_mtime_ns for it in entries if not it.is_dir(follow_symlinks=False))
        below = [Path(it.path) for it in entries if it.is_dir(follow_symlinks=False)]
    except OSError:
        return 0
    names = int.from_bytes(hashlib.sha256(os.fsencode("/".join(sorted(it.name for it in entries)))).digest()[:8])
    return own + names + sum(_stamp(it, depth - 1) for it in below if depth)
