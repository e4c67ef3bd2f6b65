"""Converts files between their stored and working forms, for Git LFS and the user's other filters."""

import asyncio
import io
import os
import shutil
import stat
from collections.abc import Mapping
from contextlib import aclosing
from pathlib import Path
from typing import BinaryIO

from remit.domain.wording import listed, printable
from remit.git import attributes, lfs
from remit.git.filters import Filter, FilterFailed, FilterRunner, FilterSandbox
from remit.git.index import mark_unchanged
from remit.git.lfs_store import MAX_POINTER_BYTES, Pointer
from remit.git.repository import Repository
from remit.git.trees import Entry
from remit.sandbox import nofollow

_LFS = "lfs"


class Conversion:
    """Serves one checkout. Attributes and filter scripts always come from the commit `target`."""

    def __init__(self, repo: Repository, root: Path, folder: Path, confinement: FilterSandbox) -> None:
        self._repo = repo
        self._root = root
        self._runner = FilterRunner(repo, folder, confinement)
        self._lock = asyncio.Lock()
        self._cleaned: dict[tuple[str, str], str] = {}
        """Blobs by path and content. A filter that encrypts may give another result each time."""

    async def check_out(self, target: str, tree: str, index: Path) -> list[str]:
        """Converts the files that git has just written. Returns a warning for each kind that it could not."""
        entries = (await self._repo.trees.list(tree)).entries
        names = await attributes.filters(self._repo, target, entries.keys(), self._root)
        files = {path: entries[path] for path in names if entries[path].is_file and self._is_inside(path)}
        in_lfs = {path: entry for path, entry in files.items() if names[path] == _LFS}
        written, missing = await self._fill_lfs(target, in_lfs)
        failed: dict[str, str] = {}
        async with self._lock, aclosing(self._runner):
            for path, entry in files.items():
                if path not in in_lfs and (filter := Filter(names[path], self._repo.config)).smudges:
                    try:
                        (self._root / path).write_bytes(await self._smudge(filter, target, path, entry))
                        written.append(path)
                    except FilterFailed as error:
                        failed[path] = str(error)
        if failed:
            missing.append(f"Left as git stores it: {printable(listed(failed))} ({next(iter(failed.values()))}).")
        mark_unchanged(index, self._root, written, self._repo.object_format)
        return missing

    async def stored(
        self, target: str, files: Mapping[str, nofollow.File | None]
    ) -> tuple[dict[str, Entry], dict[str, str]]:
        """Stores the files that have a filter. Returns their entries, and the reason for each that failed.

        None means the file on disk, and is safe only while no command is running.
        """
        entries, refused = {}, {}
        async with self._lock, aclosing(self._runner):
            for path, name in (await attributes.filters(self._repo, target, files.keys(), self._root)).items():
                filter, file = Filter(name, self._repo.config), files[path]
                mode = file.mode if file else (self._root / path).lstat().st_mode
                if not stat.S_ISREG(mode) or not (name == _LFS or filter.command("clean") or filter.may_encrypt):
                    continue
                try:
                    with io.BytesIO(file.content) if file else (self._root / path).open("rb") as content:
                        id = await (
                            self._store_in_lfs(target, content)
                            if name == _LFS
                            else self._clean(filter, target, path, content.read())
                        )
                    entries[path] = Entry("100755" if mode & stat.S_IXUSR else "100644", id)
                except FilterFailed as error:
                    refused[path] = str(error)
        return entries, refused

    def _is_inside(self, path: str) -> bool:
        return os.path.realpath(self._root / path) == str(self._root.resolve() / path)

    async def _fill_lfs(self, target: str, files: Mapping[str, Entry]) -> tuple[list[str], list[str]]:
        store, root = self._repo.lfs, self._root
        small = (path for path in files if (root / path).stat().st_size <= MAX_POINTER_BYTES)
        pointers = {path: pointer for path in small if (pointer := Pointer.parse((root / path).read_bytes()))}
        absent = {path: files[path] for path, pointer in pointers.items() if not store.find(pointer)}
        why = await lfs.download(self._repo, target, absent) if absent else ""
        found = {path: place for path, pointer in pointers.items() if (place := store.find(pointer))}
        await asyncio.to_thread(lambda: [shutil.copyfile(place, root / path) for path, place in found.items()])
        if not (lacking := [path for path in pointers if path not in found]):
            return list(found), []
        return list(found), [
            f"Git LFS content is missing for {printable(listed(lacking))} ({why}). To get it, run `git lfs pull`."
        ]

    async def _store_in_lfs(self, target: str, content: BinaryIO) -> str:
        repo, start = self._repo, content.read(MAX_POINTER_BYTES + 1)
        if start and not (pointer := Pointer.parse(start)):
            content.seek(0)
            start = bytes(await asyncio.to_thread(repo.lfs.add, content))
        elif start and pointer and not repo.lfs.find(pointer) and not await self._paths_with(target, start):
            raise FilterFailed("it is a Git LFS pointer to content that is not here")
        if (key := ("", repo.blob_id(start))) not in self._cleaned:
            self._cleaned[key] = (await repo.trees.store(start, None)).id
        return self._cleaned[key]

    async def _clean(self, filter: Filter, target: str, path: str, content: bytes) -> str:
        repo, id = self._repo, self._repo.blob_id(content)
        if (path, id) in self._cleaned:
            return self._cleaned[path, id]
        if filter.name in (await attributes.filters(repo, target, await self._paths_with(target, content))).values():
            return id  # It is in its stored form already, and was only moved or touched.
        if not filter.command("clean"):
            raise FilterFailed(f"git's {filter.name} filter must store it, and your git settings do not define it")
        old = (await repo.trees.list(target)).entries.get(path)
        if old and old.is_file and filter.smudges:
            await self._smudge(filter, target, path, old)  # If that fails, what was edited is the stored form.
        cleaned = await self._runner.run(filter, "clean", target, path, content)
        # Without their key, some filters pass the text through and report success.
        if content and content in cleaned and filter.may_encrypt:
            raise FilterFailed(f"git's {filter.name} filter left it readable in the sandbox, which has no key")
        self._cleaned[path, id] = (await repo.trees.store(cleaned, None)).id
        return self._cleaned[path, id]

    async def _smudge(self, filter: Filter, target: str, path: str, entry: Entry) -> bytes:
        known, key = self._repo.smudged, (path, entry.id)
        if key not in known:
            try:
                known[key] = await self._runner.run(filter, "smudge", target, path, self._repo.trees.blob(entry))
            except FilterFailed as error:
                known[key] = str(error)
        if isinstance(content := known[key], str):
            raise FilterFailed(content)
        self._cleaned[path, self._repo.blob_id(content)] = entry.id
        return content

    async def _paths_with(self, target: str, content: bytes) -> list[str]:
        id = self._repo.blob_id(content)
        return [path for path, entry in (await self._repo.trees.list(target)).entries.items() if entry.id == id]
