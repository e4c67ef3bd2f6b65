"""Runs a set-up's install on a clean checkout, and moves what it makes into an environment's folder."""

import asyncio
import os
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from remit.domain.wording import indented_tail
from remit.git import Worktree
from remit.projects import ECOSYSTEMS, Part, blames_source, fix_for, is_manifest, only_installs
from remit.projects.tree import name_of, within
from remit.sandbox import Kind, Layout, Sandbox, files, remove_tree
from remit.sandbox.carry import copy_entry
from remit.sandbox.output import Output
from remit.workspace.environment import Environment, carried_sources
from remit.workspace.environments import InstallRecord

EXCERPT_CHARS = 4_000
_OTHER_WAY = "If the project installs another way, give the commands as `prepare` in remit.toml: `remit init` can help."


@dataclass(frozen=True)
class Installer:
    planned: Environment
    checkout: Worktree
    kind: Kind
    layout: Layout
    timeout: float
    on_command: Callable[[str], None]

    async def install_into(self, folder: Path) -> InstallRecord:
        project, parts = self.planned.project, self.planned.parts
        seeds = carried_sources(project, parts)
        layout = replace(
            self.layout,
            cache=folder / "cache",
            carry=tuple(entry for entry in self.layout.carry if entry not in seeds),
            installed=tuple(python.resolve() for source in seeds.values() for python in source.glob("bin/python")),
        ).resolved(self.kind)
        for entry, source in seeds.items():
            moves = {source: layout.root / entry, project.checkout: layout.root}
            await asyncio.to_thread(copy_entry, source, layout.tree, PurePath(entry), self.checkout.folder, moves)
        watched = any(part.is_prepare and not all(map(only_installs, part.installation.install)) for part in parts)
        records_reads = watched and _reset_access_times(layout.tree, self.planned.source.paths)

        failures, unfinished = await self._run_parts(replace(layout, network=True))

        # Unless the reads of a finished install were recorded, any file may have decided its result.
        read = self.planned.source.paths if unfinished or watched else ()
        if records_reads and not unfinished:
            read = [path for path in read if _was_read(layout.tree / path)]
        rewritten = tuple(path for path in await self.checkout.touched() if is_manifest(path))
        async with Sandbox(self.kind, replace(layout, network=False)) as sandbox:
            for part in (part for index, part in enumerate(parts) if index not in failures):
                for command in part.installation.warm:
                    await sandbox.run(part.from_root(command), timeout=self.timeout)
        untracked = await self.checkout.untracked()
        patterns = {
            index: part.installation.generates for index, part in enumerate(parts) if not part.installation.build
        }
        generating = (index for index in patterns if any(re.fullmatch(patterns[index], path) for path in untracked))
        made = [entry for entry in untracked if self._is_kept(entry, failures, layout.carry)]
        views = await asyncio.to_thread(self._move, made, layout, folder)
        return InstallRecord(
            repo=str(project.checkout),
            root=str(layout.root),
            views=views,
            copies=tuple(entry for entry in made if entry not in views),
            read={path: self.planned.source.entries[path].id for path in read},
            unfinished=tuple(unfinished),
            generating=tuple(generating),
            failures=failures,
            rewritten=tuple(path for path in rewritten if path in self.planned.source.paths or path not in made),
        )

    async def _run_parts(self, layout: Layout) -> tuple[dict[int, str], list[int]]:
        failures, unfinished = {}, []
        for index, part in enumerate(self.planned.parts):
            project = self.planned.project.at(part.folder)
            # A sandbox for each, since its variables depend on what the last one made.
            async with Sandbox(self.kind, layout) as sandbox:
                for command in part.networked:
                    self.on_command(command)
                    output = await sandbox.run(part.from_root(command), timeout=self.timeout, limit=EXCERPT_CHARS)
                    if output.exit_code == 0:
                        continue
                    if output.exit_code and blames_source(output.excerpt, command, project):
                        unfinished.append(index)
                        continue
                    failures[index] = install_failure(part, command, output)
                    break
        return failures, unfinished

    def _is_kept(self, entry: str, failures: Collection[int], carried: Collection[str]) -> bool:
        is_carried = any(entry == folder or within(folder, entry) for folder in carried)
        if is_carried and (self.layout.checkout / entry).exists():
            return False  # It is the user's own, or the place where that was shown.
        return any(
            part.is_prepare
            or not set(part.installation.keeps).isdisjoint((within(part.folder, entry) or "").split("/"))
            for index, part in enumerate(self.planned.parts)
            if index not in failures
        )

    def _move(self, made: list[str], layout: Layout, folder: Path) -> tuple[str, ...]:
        """Move what the install made into `folder`. Return the entries that are folders of dependencies."""
        parts = self.planned.parts
        (folder / "files").mkdir()
        for entry in made:
            files.move_into(folder / "files", PurePath(entry), layout.tree / entry)
        if layout.home.is_dir():
            files.move_into(folder, PurePath("home"), layout.home)
        (folder / "cache").mkdir(exist_ok=True)
        for ecosystem in ECOSYSTEMS:
            ecosystem.link_own_code(folder / "files", layout.root, self.planned.source)
            for name in () if any(part.is_prepare for part in parts) else ecosystem.downloads:
                files.remove(folder / "cache", PurePath(name))
        remove_tree(layout.private)
        large = {*(name for part in parts for name in part.installation.keeps), *map(name_of, self.layout.carry)}
        folders = (entry for entry in made if (place := folder / "files" / entry).is_dir() and not place.is_symlink())
        return tuple(entry for entry in folders if not large.isdisjoint(entry.split("/")))


def install_failure(part: Part, command: str, output: Output) -> str:
    end = "timed out" if output.exit_code is None else f"exited with {output.exit_code}"
    where = "" if part.folder == "." else f" in {part.folder}"
    advice = "Fix `prepare` in remit.toml, or what it needs." if part.is_prepare else _OTHER_WAY
    fix = f"{fix_for(output.excerpt, had_network=True)} {advice}".strip()
    return f"the dependencies{where} could not be installed. `{command}` {end}:\n{indented_tail(output.excerpt)}\n{fix}"


def _reset_access_times(tree: Path, paths: Collection[str]) -> bool:
    """Zero each file's access time, so that a read shows. Return whether the file system records reads."""
    probe = tree.parent / "probe"
    probe.write_text("read")
    for file in (probe, *(tree / path for path in paths)):
        with suppress(OSError):
            os.utime(file, ns=(0, file.lstat().st_mtime_ns), follow_symlinks=False)
    probe.read_text()
    return probe.stat().st_atime_ns > 0


def _was_read(file: Path) -> bool:
    try:
        return file.lstat().st_atime_ns > 0
    except OSError:
        return True
