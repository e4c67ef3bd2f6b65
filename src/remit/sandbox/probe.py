"""Finds out, by starting one, which sandbox this machine can give; and if none, why not."""

import platform
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Literal

from remit.domain.errors import RemitError
from remit.sandbox import bubblewrap, seatbelt
from remit.sandbox.layout import Kind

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
_WAY_OUT = "To run commands unconfined, with all of your own access, pass --sandbox none."


def choose(wanted: Literal["auto", "none"]) -> Kind:
    if wanted == "none":
        return "none"
    kind: Kind = "seatbelt" if platform.system() == "Darwin" else "bubblewrap"
    if problem := _seatbelt_problem() if kind == "seatbelt" else _bubblewrap_problem(bubblewrap.program()):
        raise RemitError(f"no sandbox can start: {problem}\n{_WAY_OUT}")
    return kind


@cache
def _seatbelt_problem() -> str | None:
    failure = _try(seatbelt.trial())
    return failure and f"{failure}\nSeatbelt cannot start inside another sandbox: use a plain terminal."


@cache
def _bubblewrap_problem(program: str | None) -> str | None:
    if sys.platform != "linux":
        return "Remit has one for Linux and macOS only.\nOn Windows, use WSL 2."
    if program is None:
        return f"bubblewrap is not installed.\n{install_advice(Path('/'))}"
    failure = _try(bubblewrap.trial())
    return failure and f"{failure}\n{namespace_advice(Path('/'), program)}"


def _try(argv: list[str]) -> str | None:
    try:
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=30, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"{argv[0]} did not run ({type(error).__name__})."
    if done.returncode == 0:
        return None
    return done.stderr.decode(errors="replace").strip() or f"{argv[0]} ended with status {done.returncode}."


def install_advice(root: Path) -> str:
    release = dict(line.partition("=")[::2] for line in _read(root / "etc/os-release").splitlines())
    for name in f"{release.get('ID', '')} {release.get('ID_LIKE', '')}".replace('"', "").split():
        if name in _INSTALL:
            return f"Install it with: {_INSTALL[name]}"
    return "Install your distribution's bubblewrap package."


def namespace_advice(root: Path, program: str) -> str:
    sysctl = root / "proc/sys"
    fixes = []
    if _read(sysctl / "kernel/apparmor_restrict_unprivileged_userns") == "1":
        fixes.append(_APPARMOR.format(program=Path(program).resolve()))
    if _read(sysctl / "kernel/unprivileged_userns_clone") == "0":
        fixes.append(_SYSCTL.format(setting="kernel.unprivileged_userns_clone=1"))
    if _read(sysctl / "user/max_user_namespaces") == "0":
        fixes.append(_SYSCTL.format(setting="user.max_user_namespaces=15000"))
    if not fixes:
        return f"Bubblewrap needs user namespaces. {_CONTAINER}"
    contained = (root / ".dockerenv").exists() or (root / "run/.containerenv").exists()
    return "\n".join([*fixes, _CONTAINER] if contained else fixes)


def _read(file: Path) -> str:
    try:
        return file.read_text(errors="replace").strip()
    except OSError:
        return ""
