"""Copies of the saved tool outputs that an agent's history refers to, for workers on other machines, and the
diff of the work under way.

Unlike blobs they are not evidence, and are deleted when their ticket is done.
"""

import os
import zlib
from pathlib import Path

import sqlalchemy as sa

from remit.domain.frozen import Frozen
from remit.store.database import Database
from remit.store.tables import outputs

_MAX_BYTES = 8 * 2**20
_GAP = b"\n[The middle of this output stayed on another machine. Run the command again if you need it.]\n"
_LIVE_DIFF = "/live diff"  # No file can have this name.


class LiveDiff(Frozen):
    seq: int
    """The ticket's last event when the files were read."""
    patch: str
    left_out: int
    """How many changed files did not fit."""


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
        for (name,) in self._database.rows(sa.select(outputs.c.name).where(self._own, outputs.c.name != _LIVE_DIFF)):
            query = sa.select(outputs.c.data).where(self._own, outputs.c.name == name)
            if not (folder / name).exists() and (data := self._database.scalar(query)):
                (draft := folder / "restoring").write_bytes(zlib.decompress(data))
                draft.replace(folder / name)

    def set_live_diff(self, diff: LiveDiff) -> None:
        """A ticket has only one, so that hours of edits take no more room than a minute's."""
        data = zlib.compress(diff.model_dump_json().encode(), 1)
        with self._database.writing() as connection:
            connection.execute(outputs.delete().where(self._own, outputs.c.name == _LIVE_DIFF))
            connection.execute(outputs.insert().values(ticket=self._ticket, name=_LIVE_DIFF, data=data))

    def live_diff(self) -> LiveDiff | None:
        data = self._database.scalar(sa.select(outputs.c.data).where(self._own, outputs.c.name == _LIVE_DIFF))
        return LiveDiff.model_validate_json(zlib.decompress(data)) if data else None


def _head_and_tail(path: Path) -> bytes:
    if path.stat().st_size <= _MAX_BYTES:
        return path.read_bytes()
    with path.open("rb") as file:
        head = file.read(_MAX_BYTES // 2)
        file.seek(-_MAX_BYTES // 2, os.SEEK_END)
        return head + _GAP + file.read()
