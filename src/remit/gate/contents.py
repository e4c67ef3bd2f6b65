"""Reads the files of a change: many with one command, and a large one piece by piece."""

import codecs
import tempfile
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, Self

from remit.git import Change, Entry, Repository
from remit.git.lfs_store import Pointer
from remit.git.process import Git

_PIECE_BYTES = 4 * 2**20
_OVERLAP_BYTES = 2**15  # More than the longest private key.
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r\f"))


class Piece(NamedTuple):
    path: str
    text: str
    line: int = 1
    """The number of its first line."""


class Contents:
    def __init__(self, repo: Repository, sizes: Mapping[str, int]) -> None:
        self._repo = repo
        self._sizes = sizes

    @classmethod
    async def of(cls, repo: Repository, changes: Iterable[Change]) -> Self:
        entries = (entry for change in changes for entry in (change.old, change.new))
        ids = "".join(f"{entry.id}\n" for entry in entries if entry and not entry.is_submodule)
        rows = await repo.git.line("cat-file", "--batch-check=%(objectname) %(objectsize)", input=ids.encode())
        return cls(repo, {id: int(size) for id, size in map(str.split, rows.splitlines())})

    def size(self, entry: Entry | None) -> int:
        """The size in git, which for a file in Git LFS is its pointer's."""
        return self._sizes.get(entry.id, 0) if entry else 0

    async def read(self, files: Mapping[str, Entry | None]) -> AsyncIterator[Piece]:
        """Yields each file's text, from Git LFS if it is there. A large file's pieces overlap."""
        present = {path: entry for path, entry in files.items() if entry and not entry.is_submodule}
        large = {path: entry for path, entry in present.items() if self.size(entry) > _PIECE_BYTES}
        async for path, blob in self.blobs({path: entry for path, entry in present.items() if path not in large}):
            stored = (pointer := Pointer.parse(blob)) and self._repo.lfs.find(pointer)
            for piece in _pieces(path, stored) if stored else [Piece(path, _decoded(blob))]:
                yield piece
        for path, entry in large.items():
            with tempfile.TemporaryDirectory(prefix="remit-") as folder:
                git = Git(Path(folder), self._repo.git.git_dir, self._repo.git.env)
                for piece in _pieces(path, Path(folder, await git.line("unpack-file", entry.id))):
                    yield piece

    async def blobs(self, files: Mapping[str, Entry]) -> AsyncIterator[tuple[str, bytes]]:
        """Yields small files whole, as git stores them."""
        for batch in self._batches(files):
            ids = "".join(f"{entry.id}\n" for entry in batch.values())
            output, at = await self._repo.git("cat-file", "--batch=%(objectsize)", input=ids.encode()), 0
            for path, entry in batch.items():
                start = output.index(b"\n", at) + 1
                at = start + self.size(entry) + 1
                yield path, output[start : at - 1]

    def _batches(self, files: Mapping[str, Entry]) -> Iterator[dict[str, Entry]]:
        batch, size = {}, 0
        for path, entry in files.items():
            batch[path], size = entry, size + self.size(entry)
            if size > _PIECE_BYTES:
                yield batch
                batch, size = {}, 0
        if batch:
            yield batch


def _pieces(path: str, file: Path) -> Iterator[Piece]:
    """Yields nothing for a large picture or archive."""
    with file.open("rb") as stream:
        data, line = stream.read(_PIECE_BYTES), 1
        while more := stream.read(_PIECE_BYTES):
            if line == 1 and len(data.translate(None, _CONTROLS)) < len(data) * 0.95:
                return
            yield Piece(path, _decoded(data), line)
            line += data.count(b"\n", 0, -_OVERLAP_BYTES)
            data = data[-_OVERLAP_BYTES:] + more
        yield Piece(path, _decoded(data), line)


def _decoded(data: bytes) -> str:
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    # Dropping the NULs leaves UTF-16's ASCII, and a false mark in front of other text hides nothing.
    return (data.replace(b"\0", b"") if is_wide else data).decode(errors="replace")
