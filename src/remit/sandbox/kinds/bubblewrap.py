"""Bubblewrap, the sandbox on Linux."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from remit.sandbox import carry, mounts
from remit.sandbox.access import Access, host_text
from remit.sandbox.carry import View
from remit.sandbox.kinds.base import SandboxKind
from remit.sandbox.kinds.proof import failure_to_start
from remit.sandbox.launch import Launch
from remit.sandbox.layout import Layout
from remit.sandbox.mounts import Mount

_INSTALL = {
    "debian": "sudo apt-get install bubblewrap",
    "ubuntu": "sudo apt-get install bubblewrap",
    "fedora": "sudo dnf install bubblewrap",
    "rhel": "sudo dnf install bubblewrap",
    "arch": "sudo pacman -S bubblewrap",
    "suse": "sudo zypper install bubblewrap",
    "alpine": "sudo apk add bubblewrap",
    "nixos": "nix-env -iA nixos.bubblewrap",
}
_APPARMOR = """\
AppArmor restricts user namespaces here, as on Ubuntu 24.04. Allow them for bubblewrap alone:
  echo 'abi <abi/4.0>, profile bwrap {program} flags=(unconfined) {{ userns, }}' |
    sudo tee /etc/apparmor.d/bwrap
  sudo apparmor_parser -r /etc/apparmor.d/bwrap"""
_SYSCTL = """\
User namespaces are switched off. Switch them on (and add the setting to /etc/sysctl.d to keep it):
  sudo sysctl -w {setting}"""
_CONTAINER = """\
In a container, start it with:
  --security-opt seccomp=unconfined --security-opt apparmor=unconfined \\
  --security-opt systempaths=unconfined"""


class Bubblewrap(SandboxKind):
    name = "bubblewrap"
    mounts = True
    has_own_loopback = True

    def problem(self) -> str | None:
        return _problem(shutil.which("bwrap"))

    def launch(self, layout: Layout, access: Access, *, overlay: bool) -> Launch:
        # Since Linux 5.14, each user namespace has its own count.
        is_recent = [*map(int, re.findall(r"\d+", os.uname().release)[:2])] >= [5, 14]
        launch = super().launch(layout, access, overlay=overlay)
        return replace(launch, counts_own_processes=is_recent and _offers("--disable-userns"))

    def command(self, layout: Layout, access: Access, *, overlay: bool) -> list[str]:
        views = carry.make_views(layout, overlay=overlay and _offers("--overlay-src"))
        return _command(mounts.plan(layout, access, views), network=layout.network)

    def caveats(self, carried: Collection[Path]) -> list[str]:
        if _offers("--overlay-src") or not any(source.is_dir() for source in carried):
            return []
        return ["Carried folders are copied, which is slow. Bubblewrap 0.11 and later need no copy."]


def _command(plan: Sequence[Mount], *, network: bool) -> list[str]:
    # Not the cgroup namespace: a JVM crashes where that disagrees with the /sys/fs/cgroup that it is shown.
    argv = [shutil.which("bwrap") or "bwrap", "--unshare-user-try", "--unshare-ipc", "--unshare-pid", "--unshare-uts"]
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
        if mount.mode == "mask" and mount.source.is_dir():
            argv += ["--remount-ro", str(mount.at)]
    return [*argv, "--remount-ro", "/", "--chdir", "/", "--"]


def _arguments(mount: Mount) -> list[str | Path]:
    match mount:
        case Mount("overlay", view=View(source, _, store, Path() as work)):
            return ["--overlay-src", source, "--overlay", store, work, mount.at]
        case Mount("mask") if mount.source.is_dir():
            return ["--tmpfs", mount.at]
        case Mount("mask"):
            return ["--dev-bind", os.devnull, mount.at]
        case Mount("link"):
            return ["--symlink", mount.source, mount.at]
        case _:
            return ["--bind" if mount.mode == "write" else "--ro-bind", mount.source, mount.at]


def _offers(option: str) -> bool:
    path = shutil.which("bwrap")
    return path is not None and option in _options(path)


@cache
def _options(path: str) -> frozenset[str]:
    if Path(path).stat().st_mode & 0o4000:
        return frozenset()  # a setuid bubblewrap lists the newer options, but refuses them
    usage = subprocess.run([path, "--help"], capture_output=True, text=True, check=False)
    return frozenset(usage.stdout.split())


@cache
def _problem(program: str | None) -> str | None:
    if sys.platform != "linux":
        return "Remit has one for Linux and macOS only.\nOn Windows, use WSL 2."
    if program is None:
        return f"bubblewrap is not installed.\n{install_advice(Path('/'))}"
    failure = failure_to_start(Bubblewrap())
    return failure and f"{failure}\n{namespace_advice(Path('/'), program)}"


def install_advice(root: Path) -> str:
    release = dict(line.partition("=")[::2] for line in host_text(root / "etc/os-release").splitlines())
    for name in f"{release.get('ID', '')} {release.get('ID_LIKE', '')}".replace('"', "").split():
        if name in _INSTALL:
            return f"Install it with: {_INSTALL[name]}"
    return "Install your distribution's bubblewrap package."


def namespace_advice(root: Path, program: str) -> str:
    sysctl = root / "proc/sys"
    fixes = []
    if host_text(sysctl / "kernel/apparmor_restrict_unprivileged_userns").strip() == "1":
        fixes.append(_APPARMOR.format(program=Path(program).resolve()))
    if host_text(sysctl / "kernel/unprivileged_userns_clone").strip() == "0":
        fixes.append(_SYSCTL.format(setting="kernel.unprivileged_userns_clone=1"))
    if host_text(sysctl / "user/max_user_namespaces").strip() == "0":
        fixes.append(_SYSCTL.format(setting="user.max_user_namespaces=15000"))
    if not fixes:
        return f"Bubblewrap needs user namespaces. {_CONTAINER}"
    contained = (root / ".dockerenv").exists() or (root / "run/.containerenv").exists()
    return "\n".join([*fixes, _CONTAINER] if contained else fixes)
