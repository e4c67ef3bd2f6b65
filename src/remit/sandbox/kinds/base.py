"""What each kind of sandbox provides."""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from remit.sandbox import credentials, toolchains
from remit.sandbox.access import Access
from remit.sandbox.launch import Launch
from remit.sandbox.layout import Layout

PYTHON_OPTIONS = ("-I", "-S", "-B", "-")


class SandboxKind:
    """The defaults confine nothing."""

    name: str
    """Receipts record it."""
    mounts = False
    """Whether it mounts the tree at the checkout's path, with its own /tmp. Otherwise carried folders are copied in."""
    has_own_loopback = False
    locale = "C.UTF-8"
    inherited: tuple[str, ...] = ("USER", "LOGNAME", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "TZ", "LD_LIBRARY_PATH")
    """The host's variables that commands get."""

    def problem(self) -> str | None:
        """Return why it cannot start on this machine, with the fix."""
        return None

    def access(self, layout: Layout, wanted: Access) -> Access:
        """Return what is shown and hidden, and the variables, given what the project's toolchains ask for."""
        shown = toolchains.find(layout, toolchains.script_python(layout.checkout), wanted)
        programs = (*wanted.programs, *map(layout.inside, toolchains.search_path()))
        return without_secrets(layout, replace(wanted, read=shown, programs=programs))

    def launch(self, layout: Layout, access: Access, *, overlay: bool) -> Launch:
        python = str(toolchains.script_python(layout.checkout))
        # Some builds of Python need this to find their library.
        folders = [entry for entry in os.environ.get("LD_LIBRARY_PATH", "").split(":") if entry.startswith("/")]
        env = {"LD_LIBRARY_PATH": ":".join(folders)} if folders else {}
        return Launch([*self.command(layout, access, overlay=overlay), python, *PYTHON_OPTIONS], env)

    def command(self, layout: Layout, access: Access, *, overlay: bool) -> list[str]:
        """Return the prefix that confines a command. It must show `access.read` and hide `access.credentials`."""
        return []

    def caveats(self, carried: Collection[Path]) -> list[str]:
        return []


def without_secrets(layout: Layout, access: Access) -> Access:
    found = credentials.find(access.read, access.credentials)
    return replace(access, credentials=[path for path in found if path not in layout.read])
