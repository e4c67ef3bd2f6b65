"""Copies of the saved tool outputs that an agent's history refers to, for workers on other machines.

Unlike blobs they are not evidence, and are deleted when their ticket is done.
"""

import os
import zlib
from pathlib import Path

import sqlalchemy as sa

from remit.store.database import Database
from remit.store.tables import outputs

_MAX_BYTES = 8 * 2**20
_GAP = b"\n[The middle of this output stayed on another machine. Run the command again if you need it.]\n"


class Outputs:
    """One ticket's outputs. Without a shared database, nothing is copied."""

    def __init__(self, database: Database, ticket: int) -> None:
        self._database = database
        self._ticket = ticket
        self._own = outputs.c.ticket == ticket

    def keep(self, file: Path) -> None:
        if self._database.shared:
            row = {"ticket": self._ticket, "name": file.name, "data": zlib.compress(_head_and_tail(file), 1)}
            self._database.write(self._database.insert_if_new(outputs).values(row))

    def forget(self, file: Path) -> None:
        if self._database.shared:
            self._database.write(outputs.delete().where(self._own, outputs.c.name == file.name))

    def restore(self, folder: Path) -> None:
        if not self._database.shared:
            return
        for (name,) in self._database.rows(sa.select(outputs.c.name).where(self._own)):
            query = sa.select(outputs.c.data).where(self._own, outputs.c.name == name)
            if not (folder / name).exists() and (data := self._database.scalar(query)):
                (draft := folder / "restoring").write_bytes(zlib.decompress(data))
                draft.replace(folder / name)


def _head_and_tail(path: Path) -> bytes:
    if path.stat().st_size <= _MAX_BYTES:
        return path.read_bytes()
    with path.open("rb") as file:
        head = file.read(_MAX_BYTES // 2)
        file.seek(-_MAX_BYTES // 2, os.SEEK_END)
        return head + _GAP + file.read()
