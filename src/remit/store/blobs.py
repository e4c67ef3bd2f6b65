"""Large outputs, as files addressed by their content. With a shared database, the files are its cache."""

import hashlib
import io
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import sqlalchemy as sa

from remit.store.database import Database
from remit.store.tables import blobs, events, outbox, tickets, triggers

_PART_BYTES = 2**20
_NAMED = re.compile(r"([0-9a-f]{2})/?([0-9a-f]{62})")  # by its id, or by its path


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

    def unreferenced(self, database: Database) -> set[str]:
        """Those that no stored row names, here or in a shared database."""
        found = {path.parent.name + path.name for path in self._folder.glob("??/*") if path.is_file()}
        found |= {id for (id,) in database.rows(sa.select(blobs.c.id).distinct())}
        with database.reading() as connection:
            for column in (events.c.body, tickets.c.state, triggers.c.event, outbox.c.body):
                for text in connection.scalars(sa.select(column).execution_options(yield_per=500)):
                    found.difference_update(map("".join, _NAMED.findall(text)))
        return found

    def delete(self, blob: str, unless_newer_than: float, *, everywhere: bool) -> bool:
        """With `everywhere`, from a shared database too."""
        path = self._file(blob)
        is_here = path.exists()
        if is_here and path.stat().st_mtime > unless_newer_than:
            return False
        path.unlink(missing_ok=True)
        return (
            bool(everywhere and self._shared and self._shared.write(blobs.delete().where(blobs.c.id == blob)))
            or is_here
        )

    def _put(self, source: io.BytesIO | io.BufferedReader) -> str:
        blob = hashlib.file_digest(source, "sha256").hexdigest()
        path = self._file(blob)
        try:
            os.utime(path)  # So that `delete` spares it until an event names it.
        except FileNotFoundError:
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
