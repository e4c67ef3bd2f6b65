"""Large outputs, as files addressed by their content. With a shared database, the files are its cache."""

import hashlib
import io
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import sqlalchemy as sa

from remit.store.database import Database
from remit.store.tables import blobs

_PART_BYTES = 2**20


class Blobs:
    def __init__(self, folder: Path, shared: Database | None = None) -> None:
        self._folder = folder
        self._shared = shared

    def path(self, blob: str) -> Path:
        """Returns the blob's file on this machine, downloading it if needed. It does not exist for an unknown blob."""
        path = self._file(blob)
        if self._shared and not path.exists():
            _download(self._shared, blob, path)
        return path

    def put(self, data: bytes) -> str:
        return self._put(io.BytesIO(data))

    def put_file(self, path: Path) -> str:
        with path.open("rb") as source:
            return self._put(source)

    def _put(self, source: io.BytesIO | io.BufferedReader) -> str:
        blob = hashlib.file_digest(source, "sha256").hexdigest()
        path = self._file(blob)
        if not path.exists():
            source.seek(0)
            with _atomic_write(path) as copy:
                shutil.copyfileobj(source, copy)
        if self._shared:
            _upload(self._shared, blob, path)
        return blob

    def _file(self, blob: str) -> Path:
        return self._folder / blob[:2] / blob[2:]


def _upload(database: Database, blob: str, path: Path) -> None:
    with database.writing() as connection, path.open("rb") as file:
        if _parts(connection, blob):
            return
        # An empty file has one part too.
        for part in range(path.stat().st_size // _PART_BYTES + 1):
            data = zlib.compress(file.read(_PART_BYTES), 1)
            connection.execute(database.insert_if_new(blobs), {"id": blob, "part": part, "data": data})


def _download(database: Database, blob: str, path: Path) -> None:
    with database.reading() as connection:
        if parts := _parts(connection, blob):
            with _atomic_write(path) as file:
                for part in range(parts):
                    query = sa.select(blobs.c.data).where(blobs.c.id == blob, blobs.c.part == part)
                    file.write(zlib.decompress(connection.execute(query).scalar_one()))


def _parts(connection: sa.Connection, blob: str) -> int:
    return connection.execute(sa.select(sa.func.count()).where(blobs.c.id == blob)).scalar_one()


@contextmanager
def _atomic_write(path: Path) -> Iterator[IO[bytes]]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        with (draft := Path(folder, "draft")).open("wb") as file:
            yield file
        draft.replace(path)
