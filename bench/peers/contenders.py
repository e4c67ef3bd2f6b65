"""Remit and its peers, each as a command that takes one task to its end."""

import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from harness.repo import Repo
from peers.pacer import Pacer
from stage import peak_memory, scratch

REQUEST = "Run the commands that you have in mind."
PEERS = {
    "mini-swe-agent": ("3.11", "mini-swe-agent"),
    "deepagents": ("3.11", "deepagents", "langchain-openai"),
    "openhands-sdk": ("3.12", "openhands-sdk", "openhands-tools"),
}
QUIET = {
    "DO_NOT_TRACK": "1",
    "ANONYMIZED_TELEMETRY": "false",
    "LANGSMITH_TRACING": "false",
    "OTEL_SDK_DISABLED": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "true",
    "MSWEA_SILENT_STARTUP": "1",
    "OPENHANDS_SUPPRESS_BANNER": "1",
}


@dataclass(frozen=True)
class Lap:
    seconds: float
    peak_bytes: int | None
    model: Pacer


def install(name, folder):
    """A peer's newest release, or this checkout with no extras, in an environment of its own. Returns its version."""
    version, *packages = PEERS.get(name, ("3.11", "--reinstall-package=remit", Path(__file__).parents[2]))
    if not (folder / name).exists():
        _uv("venv", "--python", _python(version), folder / name)
    _uv("pip", "install", "--compile-bytecode", "--python", folder / name, *packages)
    script = f"from importlib.metadata import version; print(version({name!r}))"
    return subprocess.check_output([folder / name / "bin/python", "-c", script], text=True).strip()


def run(name, commands, environments, *, with_memory=False):
    """One process, from its start to its exit, in a fresh repository and a fresh home."""
    with scratch() as folder, Pacer(commands) as model:
        repo = Repo.create(folder / "shop", {"README.md": "A shop.\n"})
        env = {"PATH": os.environ["PATH"], "HOME": str(folder), "REMIT_HOME": str(folder / "remit"), **QUIET}
        if name == "remit":
            command = [environments / "remit/bin/remit", *_remit(folder / "remit", model.url)]
        else:
            driver = Path(__file__).parent / "drivers" / f"{name}.py"
            command = [environments / name / "bin/python", "-P", driver, model.url, REQUEST]
        seconds, peak = timed(command, repo.path, env, with_memory=with_memory)
        assert not model.left, f"{name} ended with {len(model.left)} commands to go"
        assert (repo.path / "result.txt").exists(), f"{name} left no result"
        return Lap(seconds, peak, model)


def timed(command, cwd, env, *, with_memory=False):
    """Seconds, and the peak memory if it is asked for. Measuring that spoils the time."""
    with scratch() as folder, (folder / "log").open("w+") as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        peak = peak_memory(process) if with_memory else None
        status, seconds = process.wait(), time.perf_counter() - started
        assert status == 0, (folder / "log").read_text()[-3000:]
    return seconds, peak


def _remit(home, url):
    """The sandbox, the durable log and the gate are all on. Probes are off, as no peer has any."""
    home.mkdir()
    provider = f'[providers.local]\napi = "openai-chat"\nbase_url = "{url}"\n'
    (home / "config.toml").write_text(f'{provider}[models]\ndefault = "local:scripted"\n[limits]\nproof_seconds = 0\n')
    return ["run", REQUEST, "--check", "test -s README.md"]


def _python(version):
    """One that pyenv has, or else whichever uv finds."""
    root = shutil.which("pyenv") and subprocess.check_output(["pyenv", "root"], text=True).strip()
    return next(Path(root).glob(f"versions/{version}.*/bin/python"), version) if root else version


def _uv(*args):
    subprocess.run([Path(sys.executable).parent / "uv", "--quiet", *args], check=True)
