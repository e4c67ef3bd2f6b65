"""A container image made of this machine's own programs, since tests reach no registry."""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from functools import cache
from pathlib import Path

from harness.parts import need

_PROGRAMS = """
    bash sh cat chmod cp cut date dd echo env false grep head id kill ln ls mkdir mv printf prlimit pwd rm sed seq
    setsid sleep sort tail tee test touch tr true umount unshare wc yes git ps pgrep pkill python3 curl
"""


@cache
def image():
    """It has Debian's `python3` and no `python`, and a program and a variable that the host lacks."""
    engine = shutil.which("podman") or need("docker")
    name = f"localhost/remit-test:{hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:8]}"
    with Path(tempfile.gettempdir(), f"remit-test-image-{os.getuid()}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if subprocess.run([engine, "image", "inspect", name], capture_output=True).returncode:
            with tempfile.TemporaryDirectory() as folder:
                _write_archive(Path(folder))
                settings = ("--change", "ENV PATH=/image/bin:/usr/bin", "--change", "ENV FROM_IMAGE=yes")
                subprocess.run([engine, "import", *settings, f"{folder}/image.tar", name], check=True)
    return name


def _write_archive(folder):
    programs = {name: Path(shutil.which(name, path="/usr/bin:/bin")).resolve() for name in _PROGRAMS.split()}
    python = Path("/usr/lib", programs["python3"].name)
    linked = subprocess.run(["ldd", *programs.values(), *python.glob("lib-dynload/*")], capture_output=True, text=True)
    (folder / "only-in-image").write_text("#!/bin/sh\necho image\n")
    (folder / "only-in-image").chmod(0o755)
    with tarfile.open(folder / "image.tar", "w", dereference=True) as archive:
        for name, program in programs.items():
            archive.add(program, f"usr/bin/{name}")
        for library in set(re.findall(r"\s(/\S+) \(0x", linked.stdout)):
            archive.add(library)
        archive.add(python, filter=lambda entry: None if re.search(r"/(test|config-[^/]*)$", entry.name) else entry)
        for path in ("/etc/passwd", "/usr/lib/locale/C.utf8"):
            archive.add(path)
        archive.add(folder / "only-in-image", "image/bin/only-in-image")
        for name, target in (("bin", "usr/bin"), (f"usr/bin/{python.name}", "python3")):
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, target
            archive.addfile(link)
