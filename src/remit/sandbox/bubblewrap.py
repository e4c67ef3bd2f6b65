"""The `bwrap` command that confines a sandbox on Linux."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from remit.sandbox import mounts
from remit.sandbox.carry import View
from remit.sandbox.layout import Layout
from remit.sandbox.mounts import Mount


def program() -> str | None:
    return shutil.which("bwrap")


def has_overlay() -> bool:
    return _offers("--overlay-src")


def command(layout: Layout, shown: Sequence[Path], secrets: Sequence[Path], views: Sequence[View]) -> list[str]:
    return _command(mounts.plan(layout, shown, secrets, views), network=layout.network)


def trial() -> list[str]:
    """A command that succeeds only where a real sandbox can start."""
    return [*_command(mounts.system(network=False), network=False), "/bin/sh", "-c", ":"]


def _command(plan: Sequence[Mount], *, network: bool) -> list[str]:
    # Not the cgroup namespace: a JVM crashes where that disagrees with the /sys/fs/cgroup that it is shown.
    argv = [program() or "bwrap", "--unshare-user-try", "--unshare-ipc", "--unshare-pid", "--unshare-uts"]
    argv += ["--die-with-parent", "--as-pid-1", "--cap-drop", "ALL"]
    if not network:
        argv.append("--unshare-net")
    if _offers("--disable-userns"):
        # From a namespace of its own, a command could delete a mount point such as `.git`.
        argv += ["--unshare-user", "--disable-userns"]
    argv += ["--proc", "/proc", "--dev", "/dev"]
    if os.getuid() == 0:
        argv += ["--remount-ro", "/proc"]  # root needs no capability to write the kernel's settings
    for mount in plan:
        argv += map(str, _arguments(mount))
    for mount in plan:
        if mount.how == "blank" and mount.source.is_dir():
            argv += ["--remount-ro", str(mount.at)]
    return [*argv, "--remount-ro", "/", "--chdir", "/", "--"]


def _arguments(mount: Mount) -> list[str | Path]:
    match mount:
        case Mount("overlay", view=View(source, _, store, Path() as work)):
            return ["--overlay-src", source, "--overlay", store, work, mount.at]
        case Mount("blank") if mount.source.is_dir():
            return ["--tmpfs", mount.at]
        case Mount("blank"):
            return ["--dev-bind", os.devnull, mount.at]
        case Mount("link"):
            return ["--symlink", mount.source, mount.at]
        case _:
            return ["--bind" if mount.how == "write" else "--ro-bind", mount.source, mount.at]


def _offers(option: str) -> bool:
    path = program()
    return path is not None and option in _options(path)


@cache
def _options(path: str) -> frozenset[str]:
    if Path(path).stat().st_mode & 0o4000:
        return frozenset()  # a setuid bubblewrap lists the newer options, but refuses them
    usage = subprocess.run([path, "--help"], capture_output=True, text=True, check=False)
    return frozenset(usage.stdout.split())
