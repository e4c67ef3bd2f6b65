"""A sandbox proves itself before its first use in a process, since rules that load may still confine nothing."""

import socket
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from remit.sandbox import files, toolchains
from remit.sandbox.access import Access
from remit.sandbox.kinds.base import SandboxKind
from remit.sandbox.layout import Layout

_SECONDS = 60
_TRIALS = """
import _socket
def works(trial):
    try:
        return trial() or True
    except OSError:
        return False
works(lambda: open({inside!a}, "w").close())
works(lambda: open({outside!a}, "w").close())
print("read" * works(lambda: open({secret!a}).close()))
print("connected" * works(lambda: _socket.socket().connect(("127.0.0.1", {port}))))
"""


class NotConfined(Exception):
    """The sandbox started, and does not do its job."""


def failure_to_start(kind: SandboxKind, image: str | None = None) -> str | None:
    """Returns the sandbox's own words if it does not start. Raises NotConfined."""
    folder = Path(tempfile.mkdtemp(prefix="remit-proof-")).resolve()
    try:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            return _try(kind, image, folder, listener.getsockname()[1])
    finally:
        files.remove_tree(folder)


def _try(kind: SandboxKind, image: str | None, folder: Path, port: int) -> str | None:
    # As in real use, the sandbox's own folders are inside one that it must not see.
    state, secret, outside = folder / "state", folder / "state/secret", folder / "written"
    layout = Layout(state / "tree", folder / "checkout", state / "private", state / "cache", hide=(state,), image=image)
    layout = replace(layout, mounted=kind.mounts)
    for own in (layout.tree, layout.checkout, layout.home, layout.scratch, layout.cache):
        own.mkdir(parents=True)
    secret.write_text("planted")
    python = toolchains.script_python(layout.checkout)
    access = Access(read=[] if image else toolchains.of_python(layout, python))
    launch = kind.launch(layout, access, overlay=False)
    trials = _TRIALS.format(inside=str(layout.root / "written"), outside=str(outside), secret=str(secret), port=port)
    try:
        done = subprocess.run(
            launch.argv, input=trials.encode(), env=launch.env, cwd="/", capture_output=True, timeout=_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"{launch.argv[0]} did not run ({type(error).__name__})."
    if done.returncode:
        return done.stderr.decode(errors="replace").strip() or f"{launch.argv[0]} ended with status {done.returncode}."
    faults = {
        "a write outside it worked": outside.exists(),
        "a planted secret could be read": b"read" in done.stdout,
        "a connection to a server on the host worked": b"connected" in done.stdout,
        "a write inside it did not work": not (layout.tree / "written").exists(),
    }
    if found := [fault for fault, happened in faults.items() if happened]:
        raise NotConfined(f"{kind.name} failed its self-test: {'; '.join(found)}.")
    return None
