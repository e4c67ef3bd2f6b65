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
from remit.sandbox import Kind, Layout, Output, Sandbox, files, remove_tree
from remit.sandbox.carry import copy_entry
from remit.workspace.environment import Environment, starting_points
from remit.workspace.environments import Record

_EXCERPT = 4_000
_OTHER_WAY = "If the project installs another way, give the commands as `prepare` in remit.toml: `remit init` can help."


@dataclass(frozen=True)
class Installer:
    planned: Environment
    checkout: Worktree
    kind: Kind
    layout: Layout
    timeout: float
    tell: Callable[[str], None]

    async def install_into(self, folder: Path) -> Record:
        project, parts = self.planned.project, self.planned.parts
        seeds = starting_points(project, parts)
        layout = replace(
            self.layout,
            cache=folder / "cache",
            carry=tuple(entry for entry in self.layout.carry if entry not in seeds),
            installed=tuple(it.resolve() for source in seeds.values() for it in source.glob("bin/python")),
        ).resolved(self.kind)
        for entry, source in seeds.items():
            moves = {source: layout.root / entry, project.checkout: layout.root}
            await asyncio.to_thread(copy_entry, source, layout.tree, PurePath(entry), self.checkout.folder, moves)
        watched = any(part.given and not all(map(only_installs, part.how.install)) for part in parts)
        can_tell = watched and _forget_reads(layout.tree, self.planned.source.paths)

        failures, unfinished = await self._run_parts(replace(layout, network=True))

        read = _files_read(layout.tree, self.planned.source.paths) if can_tell else self.planned.source.paths
        if not (watched or unfinished):
            read = ()
        elif unfinished:
            read = self.planned.source.paths  # Another target may install to its end.
        rewritten = tuple(path for path in await self.checkout.touched() if is_manifest(path))
        async with Sandbox(self.kind, replace(layout, network=False)) as sandbox:
            for part in (part for at, part in enumerate(parts) if at not in failures):
                for command in part.how.warm:
                    await sandbox.run(part.from_root(command), timeout=self.timeout)
        left = await self.checkout.untracked()
        generating = (at for at, it in enumerate(parts) if any(re.fullmatch(it.how.generates, path) for path in left))
        made = [it for it in left if self._is_kept(it, failures, layout.carry)]
        views = await asyncio.to_thread(self._move, made, layout, folder)
        return Record(
            repo=str(project.checkout),
            root=str(layout.root),
            views=views,
            copies=tuple(entry for entry in made if entry not in views),
            read={path: self.planned.source.entries[path].id for path in read},
            unfinished=tuple(unfinished),
            generating=tuple(at for at in generating if not parts[at].how.build),
            failures=failures,
            rewritten=tuple(path for path in rewritten if path in self.planned.source.paths or path not in made),
        )

    async def _run_parts(self, layout: Layout) -> tuple[dict[int, str], list[int]]:
        failures, unfinished = {}, []
        for at, part in enumerate(self.planned.parts):
            # A sandbox for each, since its variables depend on what the last one made.
            async with Sandbox(self.kind, layout) as sandbox:
                for command in (*part.how.tools, *part.how.install):
                    self.tell(command)
                    output = await sandbox.run(part.from_root(command), timeout=self.timeout, limit=_EXCERPT)
                    if output.exit_code == 0:
                        continue
                    if output.exit_code and blames_source(
                        output.excerpt, command, self.planned.project.at(part.folder)
                    ):
                        unfinished.append(at)
                        continue
                    failures[at] = install_failure(part, command, output)
                    break
        return failures, unfinished

    def _is_kept(self, entry: str, failures: Collection[int], carried: Collection[str]) -> bool:
        if any(entry == it or within(it, entry) for it in carried) and (self.layout.checkout / entry).exists():
            return False  # It is the user's own, or the place where that was shown.
        return any(
            part.given or not set(part.how.makes).isdisjoint((within(part.folder, entry) or "").split("/"))
            for at, part in enumerate(self.planned.parts)
            if at not in failures
        )

    def _move(self, made: list[str], layout: Layout, folder: Path) -> tuple[str, ...]:
        """Returns the entries that are folders of dependencies."""
        parts = self.planned.parts
        (folder / "files").mkdir()
        for entry in made:
            files.move_into(folder / "files", PurePath(entry), layout.tree / entry)
        if layout.home.is_dir():
            files.move_into(folder, PurePath("home"), layout.home)
        (folder / "cache").mkdir(exist_ok=True)
        for ecosystem in ECOSYSTEMS:
            ecosystem.link_own_code(folder / "files", layout.root, self.planned.source)
            for name in () if any(part.given for part in parts) else ecosystem.downloads:
                files.remove(folder / "cache", PurePath(name))
        remove_tree(layout.private)
        large = {*(name for part in parts for name in part.how.makes), *map(name_of, self.layout.carry)}
        folders = (it for it in made if (place := folder / "files" / it).is_dir() and not place.is_symlink())
        return tuple(entry for entry in folders if not large.isdisjoint(entry.split("/")))


def install_failure(part: Part, command: str, output: Output) -> str:
    end = "timed out" if output.exit_code is None else f"exited with {output.exit_code}"
    where = "" if part.folder == "." else f" in {part.folder}"
    advice = "Mend `prepare` in remit.toml, or what it needs." if part.given else _OTHER_WAY
    fix = f"{fix_for(output.excerpt, had_network=True)} {advice}".strip()
    return f"the dependencies{where} could not be installed. `{command}` {end}:\n{indented_tail(output.excerpt)}\n{fix}"


def _forget_reads(tree: Path, paths: Collection[str]) -> bool:
    """Zero each file's access time, so that a read shows. False where the file system does not record reads."""
    probe = tree.parent / "probe"
    probe.write_text("read")
    for file in (probe, *(tree / path for path in paths)):
        with suppress(OSError):
            os.utime(file, ns=(0, file.lstat().st_mtime_ns), follow_symlinks=False)
    probe.read_text()
    return probe.stat().st_atime_ns > 0


def _files_read(tree: Path, paths: Collection[str]) -> list[str]:
    def was_read(path: str) -> bool:
        try:
            return (tree / path).lstat().st_atime_ns > 0
        except OSError:
            return True

    return list(filter(was_read, paths))
