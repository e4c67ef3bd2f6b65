"""One call: pass the command to the session, which is started if need be."""

import fcntl
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from .usage import COMMAND_SECONDS, HELP, SOCKET, CommandError, check, setting
from .video import make_video

_START_SECONDS = 45


def main(command: str = "--help", *arguments: str) -> str:
    if command in ("--help", "-h", "help") or arguments == ("--help",):
        return HELP
    check(command, list(arguments))
    if missing := setting("MISSING"):
        raise CommandError(f"{missing}\nOnly the user can do that. Check what you can without a browser.")
    if command == "open":
        arguments = (_address(arguments[0]),)
    os.chdir(tempfile.gettempdir())
    with Path("remit-browser.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # One call at a time, and each of them ends.
        if command == "close":
            with suppress(CommandError):  # The frames are on disk, whatever became of the session.
                _send(_connect(), command)
            return make_video()
        return _send(_connect() or (_start() if command == "open" else None), command, *arguments)


def _address(given: str) -> str:
    if "://" in given:
        return given
    return Path(given).resolve().as_uri() if os.path.isfile(given) else f"http://{given}"  # noqa: PTH113 - never raises


def _connect() -> socket.socket | None:
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(COMMAND_SECONDS + 15)
    if connection.connect_ex(SOCKET) == 0:
        return connection
    connection.close()
    return None


def _start() -> socket.socket:
    log = Path("remit-browser.log")
    with log.open("wb") as output:
        command = [sys.executable, "-P", "-S", "-B", "-X", "utf8", "-m", f"{__package__}.server"]
        server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        if connection := _connect():
            return connection
        time.sleep(0.05)
    server.kill()
    raise CommandError(
        f"Chromium did not start: {log.read_text(errors='replace').strip()[-600:] or 'it took too long'}"
    )


def _send(connection: socket.socket | None, *words: str) -> str:
    if connection is None:
        raise CommandError("no page is open. Start with `remit-browser open URL`.")
    try:
        with connection, connection.makefile("rb") as replies:
            connection.sendall(json.dumps(words).encode() + b"\n")
            ok, text = json.loads(replies.readline())
    except (OSError, ValueError):
        raise CommandError("the browser stopped answering. Start again with `remit-browser open URL`.") from None
    if not ok:
        raise CommandError(text)
    return str(text)


if __name__ == "__main__":
    try:
        sys.stdout.buffer.write(main(*sys.argv[1:]).encode(errors="replace") + b"\n")
    except (CommandError, OSError) as error:
        sys.exit(f"error: {error}")
