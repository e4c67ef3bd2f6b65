"""Tells whether the process that holds a ticket is still alive."""

import fcntl
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from remit.domain.ticket import Ticket
from remit.store.locks import file_lock


def state_folder_of(worker: str) -> str:
    """The state folder in a worker's name."""
    return worker.partition(":")[2]


class Liveness:
    """Uses file locks, so it knows only about this machine. Other machines are judged by their heartbeats."""

    def __init__(self, state: Path) -> None:
        self._folder = state / "locks"
        self.worker = f"{socket.gethostname()}:{bytes(state).decode(errors='backslashreplace')}"
        """Processes with the same name share a state folder, and with it locks and worktrees."""

    @contextmanager
    def hold(self, id: str, attempt: int) -> Iterator[bool]:
        """Yields False if another process is making the same attempt."""
        path = self._folder / f"{id}.{attempt}"
        with file_lock(path, wait=False) as held:
            try:
                yield held
            finally:
                if held:
                    path.unlink(missing_ok=True)
                    (self._folder / f"{id}.{attempt - 1}").unlink(missing_ok=True)

    def is_gone(self, ticket: Ticket) -> bool:
        """Whether the ticket's last attempt ran here, in a process that has ended or released it."""
        if ticket.worker != self.worker:
            return False
        try:
            with (self._folder / f"{ticket.id}.{ticket.attempt}").open() as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        except FileNotFoundError:
            pass
        return True
