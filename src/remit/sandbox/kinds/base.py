"""What each kind of sandbox provides."""

import subprocess
from collections.abc import Collection
from pathlib import Path

from remit.sandbox.access import Access
from remit.sandbox.layout import Layout


class SandboxKind:
    """The defaults confine nothing."""

    name: str
    """Receipts record it."""
    mounts = False
    """Whether it mounts the tree at the checkout's path, with its own /tmp. Otherwise carried folders are copied in."""
    has_own_loopback = False
    locale = "C.UTF-8"

    def problem(self) -> str | None:
        """Return why it cannot start on this machine, with the fix."""
        return None

    def command(self, layout: Layout, access: Access, *, overlay: bool) -> list[str]:
        """Return the prefix that confines a command. It must show `access.read` and hide `access.credentials`."""
        return []

    def caveats(self, carried: Collection[Path]) -> list[str]:
        return []


def failure_of(argv: list[str]) -> str | None:
    try:
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=30, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"{argv[0]} did not run ({type(error).__name__})."
    if done.returncode == 0:
        return None
    return done.stderr.decode(errors="replace").strip() or f"{argv[0]} ended with status {done.returncode}."
