"""Starts the process in which a command's model calls are made. `models/server.py` is its program.

The provider libraries take longer to load than all the rest of Remit, and Python loads one module at a time. A second
process loads them on another core meanwhile. This module must load at once, so it imports nothing of Remit's.
"""

import atexit
import socket
import subprocess
import sys
from contextlib import suppress

_control: socket.socket | None = None


def start() -> None:
    """The process ends with this one, even if this one is killed."""
    global _control
    _control, far_end = socket.socketpair()
    with far_end, suppress(OSError):
        process = subprocess.Popen(
            # Without -P, it would import modules from the current folder, which is the user's repository.
            [sys.executable, "-P", "-m", "remit.models.server"],
            stdin=far_end.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C is for this process, which then cancels its calls.
        )
        atexit.register(process.wait)
        atexit.register(process.kill)


def connect() -> socket.socket | None:
    """Returns a new connection to the process, or None if it is not running."""
    if _control is None:
        return None
    ours, theirs = socket.socketpair()
    with theirs:
        try:
            socket.send_fds(_control, [b"c"], [theirs.fileno()])
        except OSError:
            ours.close()
            return None
    return ours
