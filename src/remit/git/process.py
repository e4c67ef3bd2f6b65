"""Runs the `git` program."""

import asyncio
import errno
import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Self

from remit.domain.errors import Pause, RemitError
from remit.domain.wording import clipped, printable

TRANSFER_SECONDS = 1800
_SAFE_CONFIG = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "submodule.recurse=false",
)
_FIXED_ENV = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1", "LC_ALL": "C"}
# Set when Remit itself is started from a hook or an alias, where they name some other repository.
_DROPPED_ENV = (
    *(b"GIT_DIR", b"GIT_WORK_TREE", b"GIT_INDEX_FILE", b"GIT_COMMON_DIR", b"GIT_OBJECT_DIRECTORY"),
    *(b"GIT_NAMESPACE", b"GIT_PREFIX", b"GIT_DIFF_OPTS"),
)
_LOCKED = re.compile(r"Unable to create '(.+\.lock)': File exists")
_UNWRITABLE = re.compile(
    r"insufficient permission for adding an object|Read-only file system|unable to create directory for"
    r"|(?:Unable to create '.+\.lock'|unable to append to '.+'|unable to create temporary file)"
    r": (?:Permission denied|Operation not permitted)"
)


class GitError(RemitError):
    """git failed. The message includes its error output."""


class Locked(GitError, Pause):
    """Another git holds one of the repository's lock files, or one that was killed left it behind."""

    def __init__(self, lock: Path | str, then: str = "resume") -> None:
        super().__init__(
            f"git's lock file {lock} is in the way.\n"
            f"Let the git command that holds it finish. If none is running, delete the file. Then {then}."
        )


class Unwritable(GitError, Pause):
    def __init__(self, folder: Path, cause: str = "", then: str = "resume") -> None:
        super().__init__(
            f"{folder} is read-only for this user{f' ({cause})' if cause else ''}.\nMake it writable, then {then}."
        )


class RepositoryUnreachable(Pause):
    """The repository cannot be reached from this machine right now."""


@dataclass(frozen=True)
class Git:
    """git, bound to one repository by explicit paths. Without them it looks for one from `cwd`."""

    cwd: Path
    git_dir: Path | None = None
    env: Mapping[str, str] = field(default_factory=dict)

    def with_env(self, **env: str) -> Self:
        return replace(self, env={**self.env, **env})

    @contextmanager
    def temporary_index(self) -> Iterator[Self]:
        with tempfile.TemporaryDirectory(prefix="remit-") as folder:
            yield self.with_env(GIT_INDEX_FILE=str(Path(folder, "index")))

    async def __call__(self, *args: str, input: bytes = b"", timeout: float = 600) -> bytes:
        return self._checked(args, await self.attempt(*args, input=input, timeout=timeout))

    async def line(self, *args: str, input: bytes = b"", timeout: float = 600) -> str:
        return os.fsdecode(await self(*args, input=input, timeout=timeout)).removesuffix("\n")

    async def maybe(self, *args: str) -> str | None:
        """Returns the output, or None if git exits with an error."""
        done = await self.attempt(*args)
        return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")

    async def attempt(self, *args: str, input: bytes = b"", timeout: float = 600) -> subprocess.CompletedProcess[bytes]:
        running = asyncio.get_running_loop().run_in_executor(None, self._run, args, input, timeout)
        try:
            return await asyncio.shield(running)
        except asyncio.CancelledError:
            # Killed half-way, git would leave its lock files behind.
            await asyncio.wait([running])
            raise

    def blocking(self, *args: str) -> bytes:
        return self._checked(args, self._run(args, b"", 600))

    def _checked(self, args: tuple[str, ...], done: subprocess.CompletedProcess[bytes]) -> bytes:
        if not done.returncode:
            return done.stdout
        stderr = done.stderr.decode(errors="replace").strip()
        raise_if_disk_full(_subcommand(args), stderr)
        if locked := _LOCKED.search(stderr):
            raise Locked(locked[1])
        if refusal := next(filter(_UNWRITABLE.search, stderr.splitlines()), None):
            folder = self.env.get("GIT_OBJECT_DIRECTORY") or self.git_dir or self.cwd
            raise Unwritable(Path(folder), error_summary(refusal))
        raise GitError(f"git {_subcommand(args)} failed: {stderr}")

    def _run(self, args: tuple[str, ...], input: bytes, timeout: float) -> subprocess.CompletedProcess[bytes]:
        location = [f"--git-dir={self.git_dir}", f"--work-tree={self.cwd}"] if self.git_dir else []
        command = ["git", *location, *(part for setting in _SAFE_CONFIG for part in ("-c", setting)), *args]
        env = {name: value for name, value in os.environb.items() if name not in _DROPPED_ENV}
        env |= {os.fsencode(name): os.fsencode(value) for name, value in {**_FIXED_ENV, **self.env}.items()}
        try:
            # In a session of its own, it is out of Ctrl-C's reach and has no terminal to prompt on.
            process = subprocess.Popen(
                command,
                cwd=self.cwd,
                env=env,
                executable=_program(os.environ.get("PATH")),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except FileNotFoundError:
            missing = "git is not installed" if self.cwd.is_dir() else f"{self.cwd} is gone"
            raise GitError(f"{missing}, so the repository cannot be read.") from None
        with process:
            try:
                out, err = process.communicate(input, timeout)
            except subprocess.TimeoutExpired:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                raise GitError(f"git {_subcommand(args)} did not end within {timeout:.0f} s.") from None
        return subprocess.CompletedProcess(command, process.returncode, out, err)


@cache
def _program(search_path: str | None) -> str:
    """Found once, as a ticket starts git about eighty times."""
    return shutil.which("git", path=search_path) or "git"


async def require_git() -> str:
    """Returns git's version line. Raises if git is missing or too old."""
    version = await Git(Path("/")).line("version")
    found = re.search(r"(\d+)\.(\d+)", version)
    if found and (int(found[1]), int(found[2])) < (2, 38):  # for `merge-tree --write-tree`
        raise RemitError(f"{version} is too old.\nInstall git 2.38 or later.")
    return version


def nul_split(output: bytes) -> list[str]:
    """Splits `-z` output. A name that is not UTF-8 survives the round trip through `nul_joined`."""
    return [os.fsdecode(item) for item in output.split(b"\0")[:-1]]


def nul_joined(items: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(item) + b"\0" for item in items)


def config_env(settings: Collection[tuple[str, str]], inherited: int = 0) -> dict[str, str]:
    """Returns the variables that pass settings to git, after any that are `inherited` from the environment."""
    env = {"GIT_CONFIG_COUNT": str(inherited + len(settings))}
    for number, (key, value) in enumerate(settings, inherited):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return env


def is_true(setting: str) -> bool:
    return setting.lower() in ("true", "yes", "on", "1")


def error_summary(errors: str) -> str:
    """Returns the line that gives the cause, without credentials: the first marked as an error, or else the last."""
    lines = [line.strip() for line in re.sub(r"(?<=://)[^/\s]*@", "", errors).splitlines() if line.strip()]
    causes = [line for line in lines if line.startswith(("fatal:", "ssh:", "batch ", "["))]
    return printable(clipped((causes or lines[-1:] or [""])[0], 300)).rstrip(".")


def raise_if_disk_full(command: str, stderr: str) -> None:
    if "No space left on device" in stderr or "Disk quota exceeded" in stderr:
        raise OSError(errno.ENOSPC, f"git {command} found the disk full")


def _subcommand(args: tuple[str, ...]) -> str:
    return _subcommand(args[2:]) if args[0] == "-c" else args[0]
