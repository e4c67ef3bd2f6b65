"""A proposed set-up, and the result of installing it."""

import hashlib
import json
import os
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import filterfalse
from pathlib import Path

from remit.git import Tree
from remit.projects import Part, Project, install_inputs, only_installs
from remit.projects.tree import name_of, within
from remit.sandbox.carry import source_of
from remit.sandbox.layout import Installed
from remit.workspace.environments import InstallRecord, LockedFolder, changed_since

_FINGERPRINT_DEPTH = 3  # Deep enough to reach the installed packages.


@dataclass(frozen=True)
class Build:
    command: str
    is_prepare: bool = False
    """It was written to run with network, so a failure offline may not be the change's fault."""


@dataclass(frozen=True)
class Environment:
    project: Project
    source: Tree
    """The tree that it was installed from."""
    parts: tuple[Part, ...]
    key: str = ""
    """Empty where nothing is installed."""
    record: InstallRecord = field(default_factory=InstallRecord)
    locked: LockedFolder | None = None

    @property
    def installed(self) -> Installed | None:
        return Installed(self.locked.folder, self.record.views, Path(self.record.root)) if self.locked else None

    @property
    def failure(self) -> str | None:
        """The install error that keeps the checks from running. A failure in one of several sub-projects does not."""
        needed = [index for index, part in enumerate(self.parts) if not part.installation.optional]
        failed = [index for index in needed if index in self.record.failures]
        is_fatal = failed and (failed == needed or any(self.parts[index].folder == "." for index in failed))
        return self.record.failures[failed[0]] if is_fatal else None

    def builds(self, tree: Tree) -> Iterator[Build]:
        """Yield the offline commands that a checkout of `tree` must run, so that nothing built is another tree's."""
        inputs = {*install_inputs(self.source), *install_inputs(tree)} if self.parts else ()
        edited = [path for path in inputs if self.source.entries.get(path) != tree.entries.get(path)]
        for index, part in enumerate(self.parts):
            if part.is_prepare and changed_since(self.record, tree):
                install = part.installation.install
                again = install if index in self.record.unfinished else filterfalse(only_installs, install)
                yield from (Build(command, is_prepare=True) for command in again)
            is_edited = any(within(part.folder, path) for path in edited)
            is_stale = is_edited or index in (*self.record.unfinished, *self.record.generating)
            commands = (is_stale and part.installation.rebuild) or part.installation.build
            yield from (Build(part.from_root(command)) for command in commands)


def key_for(project: Project, tree: Tree, parts: Sequence[Part], *more: str) -> str:
    """Hash all that an install's result depends on, except the address of the package index."""
    if not any(part.networked or part.installation.warm for part in parts):
        return ""
    versions = sorted({command for part in parts for command in part.installation.versions})
    facts = [
        more,
        [(part.folder, part.installation.tools, part.installation.install, part.installation.warm) for part in parts],
        [(path, tree.entries[path].id) for path in install_inputs(tree)],
        [] if project.image else list(map(_version, versions)),
        [(entry, _fingerprint(source)) for entry, source in carried_sources(project, parts).items()],
    ]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:16]


def carried_sources(project: Project, parts: Sequence[Part]) -> dict[str, Path]:
    """Return the user's carried folders of which the install updates a copy."""
    written = {name for part in parts if part.installation.install for name in part.installation.keeps}
    has_prepare = any(part.is_prepare for part in parts)
    sources = {entry: source_of(project.checkout, entry) for entry in project.carried}
    return {
        entry: source
        for entry, source in sources.items()
        if source and source.is_dir() and (has_prepare or name_of(entry) in written)
    }


def _version(command: str) -> str:
    try:
        done = subprocess.run(shlex.split(command), cwd="/", capture_output=True, timeout=60, check=False)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return (done.stdout + done.stderr).decode(errors="replace")


def _fingerprint(folder: Path, depth: int = _FINGERPRINT_DEPTH) -> int:
    """Return a number that changes when a package is added or removed, but not when a runner writes its cache."""
    try:
        entries = [entry for entry in os.scandir(folder) if not entry.name.startswith((".", "__pycache__"))]
        folders = [Path(entry) for entry in entries if entry.is_dir(follow_symlinks=False)]
        files = (entry for entry in entries if not entry.is_dir(follow_symlinks=False))
        times = sum(file.stat(follow_symlinks=False).st_mtime_ns for file in files)
    except OSError:
        return 0
    names = int.from_bytes(hashlib.sha256(os.fsencode("/".join(sorted(entry.name for entry in entries)))).digest()[:8])
    return times + names + sum(_fingerprint(subfolder, depth - 1) for subfolder in folders if depth)
