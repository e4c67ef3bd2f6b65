"""Reading what a person types or pastes at the terminal."""

import asyncio
import os
import sys
import termios

from remit.cli.views.terminal import err

_PASTE_SECONDS = 0.1
"""Input that follows a line this soon was pasted with it."""


async def prompt(label: str) -> str | None:
    """A line, with any that were pasted along with it, or None at Ctrl-D."""
    err.print(f"{label} > ", end="", style="bold")
    if not (typed := await _read()):
        err.print()
        return None
    if sys.stdin.isatty():
        typed += await _rest_of_paste()
    return typed.decode(errors="replace").replace("\r\n", "\n").strip()


async def _rest_of_paste() -> bytes:
    """Whatever is left unread would run in the user's shell. Line mode is off meanwhile, to get an unended line too."""
    usual, unbuffered = termios.tcgetattr(sys.stdin), termios.tcgetattr(sys.stdin)
    unbuffered[3] &= ~termios.ICANON
    unbuffered[6][termios.VMIN] = 1
    termios.tcsetattr(sys.stdin, termios.TCSANOW, unbuffered)
    rest = b""
    try:
        while more := await asyncio.wait_for(_read(), _PASTE_SECONDS):
            rest += more
    except TimeoutError:
        pass
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSANOW, usual)
    if rest and not rest.endswith(b"\n"):
        err.print()
    return rest.replace(b"\0", b"")  # A Ctrl-D that was typed in line mode.


async def _read() -> bytes:
    # input() would hold the loop, and with it Ctrl-C.
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sys.stdin, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(sys.stdin)
    return os.read(sys.stdin.fileno(), 65_536)
