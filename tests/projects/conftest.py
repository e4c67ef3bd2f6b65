"""Tiny projects, and real runners to run on them."""

import fcntl
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness.parts import need
from remit.domain.check import Check
from remit.domain.results import Results
from remit.projects import Report


class Files:
    """A tree in memory. A file whose content is None is absent."""

    def __init__(self, files):
        self.files = {
            path: text.encode() if isinstance(text, str) else text for path, text in files.items() if text is not None
        }
        self.paths = self.files.keys()

    def read(self, path):
        return self.files.get(path)


@dataclass
class Run:
    exit_code: int
    output: str
    results: Results | None


@pytest.fixture
def tree():
    return Files


@pytest.fixture
def run(tmp_path_factory):
    """Write the files to a new folder, and run a command there as the gate would."""

    def run(files, command, *, node_modules=None, cwd=".", results=""):
        root, reports = tmp_path_factory.mktemp("project"), tmp_path_factory.mktemp("reports")
        for path, content in Files(files).files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(content)
            (root / path).chmod(0o755)
        folders = [str(Path(sys.executable).parent), os.environ["PATH"]]
        if node_modules:
            (root / "node_modules").symlink_to(node_modules)
            folders.insert(0, str(node_modules / ".bin"))
        env = {
            name: value for name, value in os.environ.items() if not name.startswith(("PYTEST", "MAKE", "NODE_TEST"))
        }
        report = Report(Check(command=command, cwd=cwd, results=results), Files(files), reports)
        env |= {"CI": "true", "PATH": os.pathsep.join(folders), **report.env}
        # Remit's own plugins would double the time that each of these runs takes.
        env["PYTEST_ADDOPTS"] = "-p no:hypothesispytest -p no:anyio -p no:timeout"
        log = tmp_path_factory.mktemp("log") / "log"
        with log.open("wb") as output:
            done = subprocess.run(
                report.command,
                shell=True,
                cwd=root / cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        text = report.output(log) or log.read_text(errors="replace")
        return Run(done.returncode, text, report.read(log, root, root))

    return run


@pytest.fixture(scope="session")
def node_modules(tmp_path_factory):
    """Node's runners, installed once for all of xdist's workers."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "runners"
    folder.mkdir(exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "package-lock.json").exists():
            (folder / "package.json").write_text("{}")
            options = ["--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund"]
            runners = ["jest@29", "vitest@3", "vite@6", "mocha@10", "ava@6", "tape@5"]
            subprocess.run([need("npm"), "install", *options, *runners], cwd=folder, check=True)
    return folder / "node_modules"
