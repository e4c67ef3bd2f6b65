"""Podman or Docker on this machine, and the images that it has."""

import json
import os
import resource
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from remit.domain.errors import CannotStart
from remit.domain.wording import indented_tail, printable

_PULL_SECONDS = 1800
_DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


@dataclass(frozen=True)
class Engine:
    program: str

    @property
    def name(self) -> str:
        return Path(self.program).name

    @cached_property
    def info(self) -> dict[str, Any]:
        done = self.run("info", "--format", "{{json .}}")
        info = {} if done.returncode else dict(json.loads(done.stdout))
        if not info or info.get("ServerErrors"):  # Older Docker clients end well without a server.
            words = _words(done) or printable(indented_tail("\n".join(info.get("ServerErrors", ()))))
            raise CannotStart(f"{self.name} does not answer:\n{words}\nStart it, or let this user reach it.")
        return info

    @property
    def shares_kernel(self) -> bool:
        """If not, it is in a virtual machine or on another host, and a Unix socket does not reach its containers."""
        kernel = self.info["host"].get("kernel") if self.is_podman else self.info.get("KernelVersion")
        return kernel == os.uname().release

    @property
    def is_podman(self) -> bool:
        """Its `docker` may be a script that calls it."""
        return "host" in self.info

    @property
    def is_rootless(self) -> bool:
        if self.is_podman:
            return bool(self.info["host"]["security"]["rootless"])
        return "name=rootless" in (self.info.get("SecurityOptions") or ())

    @property
    def has_cgroups(self) -> bool:
        if self.is_podman:
            return {"memory", "pids"} <= set(self.info["host"].get("cgroupControllers") or ())
        return bool(self.info.get("MemoryLimit") and self.info.get("PidsLimit"))

    def run(self, *args: str, timeout: float = 60) -> subprocess.CompletedProcess[bytes]:
        try:
            return subprocess.run([self.program, *args], stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout)
        except (OSError, subprocess.TimeoutExpired) as error:
            return subprocess.CompletedProcess(args, 1, b"", f"it did not run ({type(error).__name__})".encode())


@dataclass(frozen=True, eq=False)
class Image:
    engine: Engine
    id: str
    env: Mapping[str, str]
    runtime: tuple[str, ...]
    """The engine's options that choose a runtime which works here."""

    @property
    def search_path(self) -> list[Path]:
        return [Path(entry) for entry in self.env.get("PATH", _DEFAULT_PATH).split(":") if entry.startswith("/")]

    @cached_property
    def programs(self) -> frozenset[str]:
        return frozenset(self.output(["sh", "-c", "IFS=:; ls $PATH 2>/dev/null; true"]).split())

    def output(self, argv: Sequence[str]) -> str:
        """Of one of the image's own programs, with no network and none of the host's files."""
        return self.try_program(argv).stdout.decode(errors="replace")

    def try_program(self, argv: Sequence[str], timeout: float = 60) -> subprocess.CompletedProcess[bytes]:
        options = [*self.run_options(), "--network=none", f"--entrypoint={argv[0]}"]
        return self.engine.run(*options, self.id, *argv[1:], timeout=timeout)

    def run_options(self) -> list[str]:
        options = [*self.runtime, "run", "--rm", "--read-only", "--cap-drop=ALL", "--log-driver=none", "--workdir=/"]
        options += ["--security-opt=no-new-privileges", "--security-opt=label=disable", "--no-healthcheck"]
        options.append("--init=false")  # Commands could signal a supervisor that is not process 1.
        if self.engine.is_podman:
            # By default it asks for more than a process may have on some machines, and passes on proxy passwords.
            files, processes = (resource.getrlimit(it)[1] for it in (resource.RLIMIT_NOFILE, resource.RLIMIT_NPROC))
            most = int(Path("/proc/sys/kernel/pid_max").read_text())
            options += [f"--ulimit=nofile={files}", f"--ulimit=nproc={processes if 0 < processes < most else most}"]
            options += ["--http-proxy=false", "--image-volume=ignore", "--read-only-tmpfs=false"]
            options += ["--userns=keep-id"] * self.engine.is_rootless
        # Files that commands write must belong to the user. Rootless Docker maps the user to root.
        is_mapped = self.engine.is_rootless and not self.engine.is_podman
        return [*options, "--user=0:0" if is_mapped else f"--user={os.getuid()}:{os.getgid()}"]


def find_engine() -> Engine:
    if not (program := shutil.which("podman") or shutil.which("docker")):
        raise CannotStart("neither podman nor docker is on PATH.\nInstall one, as with: sudo apt-get install podman")
    return _engine(program)


@cache
def _engine(program: str) -> Engine:
    return Engine(program)


@cache
def find_image(name: str) -> Image:
    """Pulls it if it is not here. A process then stays with that image, even if its name moves."""
    engine = find_engine()
    inspect = ("image", "inspect", "--", name)
    if (found := engine.run(*inspect)).returncode:
        if (pulled := engine.run("pull", "--quiet", "--", name, timeout=_PULL_SECONDS)).returncode:
            raise CannotStart(f"the image {name} cannot be pulled:\n{_words(pulled)}\nPull or build it, then go on.")
        found = engine.run(*inspect)
    facts = json.loads(found.stdout)[0]
    env = dict(variable.partition("=")[::2] for variable in facts["Config"].get("Env") or ())
    failures = []
    # Podman's default, crun, does not start where cgroups of both versions are mounted.
    for runtime in [(), *[("--runtime=runc",)] * engine.is_podman]:
        image = Image(engine, facts["Id"], env, runtime)
        # At its first start, rootless Podman copies the whole image to give its files the user's id.
        if not (tried := image.try_program(["/bin/sh", "-c", ":"], _PULL_SECONDS)).returncode:
            return image
        failures.append(_words(tried))
    raise CannotStart(
        f"{engine.name} cannot start /bin/sh in the image {name}:\n{failures[0]}\nUse an image with a shell."
    )


def _words(done: subprocess.CompletedProcess[bytes]) -> str:
    return printable(indented_tail(done.stderr.decode(errors="replace")))
