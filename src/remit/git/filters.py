"""Runs the user's clean and smudge filters, in a sandbox that has the target's files and no key."""

import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from remit.domain.order import SandboxChoice
from remit.git.git_dirs import private_git, write_git_dir
from remit.git.process import config_env, error_summary
from remit.git.repository import Repository
from remit.sandbox import Layout, Limits, Sandbox, choose, remove_tree, venvs
from remit.sandbox.access import Access

_TIMEOUT_SECONDS = 120
_ENCRYPTS = re.compile(r"crypt|cipher|secret|sops|vault|strongbox|seal|gpg|pgp|\bage\b", re.IGNORECASE)
# The filter is run through git, so that long-running filter processes work too.
_COMMANDS = {
    "clean": 'id=$(git hash-object -w --stdin --path="$FILE") && git cat-file blob "$id"',
    "smudge": 'id=$(git hash-object -w --stdin --no-filters) && git cat-file --filters --path="$FILE" "$id"',
}


class FilterFailed(Exception):
    """The message is the reason to show beside the file."""


@dataclass(frozen=True)
class FilterSandbox:
    """The settings that a filter's sandbox takes from the ticket's."""

    wanted: SandboxChoice = "auto"
    hide: tuple[Path, ...] = ()
    toolchains: Callable[[Layout], Access] = lambda layout: Access()
    limits: Limits = Limits()  # noqa: RUF009 (it is frozen)
    image: str | None = None


@dataclass(frozen=True)
class Filter:
    name: str
    config: Mapping[str, str]

    def command(self, step: str) -> str:
        return self.config.get(f"filter.{self.name}.process") or self.config.get(f"filter.{self.name}.{step}", "")

    @property
    def smudges(self) -> bool:
        return self.command("smudge").strip() not in ("", "cat")

    @property
    def may_encrypt(self) -> bool:
        return self.smudges or bool(_ENCRYPTS.search(self.name))

    @property
    def words(self) -> list[str]:
        """The words of its clean and smudge commands. The first is the program."""
        with suppress(ValueError):
            return shlex.split(f"{self.command('clean')} {self.command('smudge')}")
        return []


class FilterRunner:
    """Runs one filter at a time. A sandbox starts on first use, and ends with `aclose`."""

    def __init__(self, repo: Repository, folder: Path, confinement: FilterSandbox) -> None:
        self._repo = repo
        self._folder = folder
        self._confinement = confinement
        self._sandboxes: dict[tuple[str, str], Sandbox] = {}

    async def run(self, filter: Filter, step: str, target: str, path: str, content: bytes) -> bytes:
        sandbox = await self._sandbox(filter, target)
        prefix = f"filter.{filter.name}."
        settings = {key: value for key, value in filter.config.items() if key.startswith(prefix)}
        settings[f"{prefix}required"] = "true"  # Or git would store the file as it is when the filter fails.
        env = {"FILE": path, "FILTER": filter.name, **config_env(settings.items())}
        command = f'echo "* filter=$FILTER" > .git/info/attributes && {_COMMANDS[step]}'
        with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stdout:
            stdin.write(content)
            stdin.seek(0)
            output = await sandbox.run(
                command, env=env, timeout=_TIMEOUT_SECONDS, stdio=(stdin.fileno(), stdout.fileno())
            )
            stdout.seek(0)
            if output.exit_code == 0:
                return stdout.read()
        # git's own lines quote the command, which may hold a key.
        own = [line for line in output.excerpt.splitlines() if not re.search("external filter|filter .*failed", line)]
        cause = "it timed out" if output.exit_code is None else error_summary("\n".join(own))
        raise FilterFailed(
            f"git's {filter.name} filter failed in the sandbox, which has no key or network" + (cause and f": {cause}")
        )

    async def aclose(self) -> None:
        while self._sandboxes:
            await self._sandboxes.popitem()[1].close()

    async def _sandbox(self, filter: Filter, target: str) -> Sandbox:
        if sandbox := self._sandboxes.get((filter.name, target)):
            return sandbox
        repo, folder = self._repo, self._folder / target
        if not (folder / "ready").exists():
            # A command may name a script in the repository, and must find the target's version of it.
            remove_tree(folder)
            write_git_dir(folder / "tree/.git", repo.common_dir, repo.config, (), "ref: refs/heads/main")
            await private_git(repo.common_dir, folder / "tree", folder / "tree/.git")("read-tree", "-m", "-u", target)
            (folder / "ready").touch()
        programs = [Path(found) for word in filter.words[:1] if (found := shutil.which(word))]
        named = [Path(os.path.normpath(repo.root / word)) for word in (*map(str, programs), *filter.words)]
        tops = {path.relative_to(repo.root).parts[0] for path in named if repo.root in path.parents}
        layout = Layout(
            tree=folder / "tree",
            checkout=repo.root,
            private=folder / "sandbox",
            cache=folder / "cache",
            carry=tuple(top for top in tops if venvs.holds_packages(repo.root / top)),
            hide=self._confinement.hide,
            toolchains=self._confinement.toolchains,
            limits=self._confinement.limits,
            image=self._confinement.image,
            installed=tuple(path for path in programs if path.is_absolute()),
        )
        return self._sandboxes.setdefault((filter.name, target), Sandbox(choose(self._confinement.wanted), layout))
