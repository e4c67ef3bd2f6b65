"""Git LFS pointers, and the folders that hold what they point at."""

import hashlib
import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self

from remit.git.git_dirs import object_stores

MAX_POINTER_BYTES = 1024
_VERSION = "version https://git-lfs.github.com/spec/v1"
_POINTER = re.compile(re.escape(_VERSION).encode() + rb"\r?\noid sha256:([0-9a-f]{64})\r?\nsize (\d{1,18})\r?\n")


@dataclass(frozen=True, slots=True)
class Pointer:
    oid: str
    size: int

    @classmethod
    def parse(cls, content: bytes) -> Self | None:
        found = _POINTER.fullmatch(content)
        return cls(found[1].decode(), int(found[2])) if found else None

    def __bytes__(self) -> bytes:
        return f"{_VERSION}\noid sha256:{self.oid}\nsize {self.size}\n".encode()

    def place_in(self, store: Path) -> Path:
        return store / "objects" / self.oid[:2] / self.oid[2:4] / self.oid


@dataclass(frozen=True)
class LfsStore:
    folder: Path
    borrowed: tuple[Path, ...]
    """Other stores, which are only read."""

    @classmethod
    def of(cls, git_dir: Path, config: Mapping[str, str]) -> Self:
        alternates = object_stores(git_dir)[1:]
        return cls(git_dir / (config.get("lfs.storage") or "lfs"), tuple(store.parent / "lfs" for store in alternates))

    @property
    def is_used(self) -> bool:
        return any((store / "objects").is_dir() for store in (self.folder, *self.borrowed))

    def find(self, pointer: Pointer) -> Path | None:
        paths = (pointer.place_in(store) for store in (self.folder, *self.borrowed))
        return next((path for path in paths if path.is_file() and path.stat().st_size == pointer.size), None)

    def add(self, content: BinaryIO) -> Pointer:
        (self.folder / "tmp").mkdir(parents=True, exist_ok=True)
        digest = hashlib.sha256()
        with tempfile.TemporaryDirectory(prefix="remit-", dir=self.folder / "tmp") as folder:
            with (temporary := Path(folder, "object")).open("wb") as file:
                while chunk := content.read(2**20):
                    digest.update(chunk)
                    file.write(chunk)
            pointer = Pointer(digest.hexdigest(), temporary.stat().st_size)
            path = pointer.place_in(self.folder)
            path.parent.mkdir(parents=True, exist_ok=True)
            temporary.replace(path)
        return pointer
