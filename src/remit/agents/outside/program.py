"""Resolves an agent's name to a program: its preset, with the user's entry on top."""

import os
import shutil
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from importlib import resources
from importlib.util import find_spec
from pathlib import Path

from remit.domain.errors import GaveUp, RemitError
from remit.domain.wording import to_install
from remit.settings.agents import AgentEntry
from remit.settings.table import Table
from remit.settings.user import Settings

BUILT_IN = "remit"
"""The agent name that selects Remit's own Executor, whatever the repository's entry says."""


class Preset(Table):
    entry: AgentEntry
    install: str = ""
    own_files: bool = False
    """If true, it is not offered the protocol's file requests."""
    files_unless: str = ""
    """A variable that, if set, is the login, so that the preset's `files` are left out."""
    log_in: str = "Log in with the program itself, and name its login under `files` or `env` in its entry."


@dataclass(frozen=True)
class Program:
    name: str
    entry: AgentEntry
    preset: Preset

    def locate(self) -> Path:
        word = self.entry.command[0]
        if found := shutil.which(_expand_home(word)):
            return Path(found).absolute()
        problem = "is not a program that can be run" if "/" in word else "is not on PATH"
        remedy = f"Run `{self.preset.install}`" if self.preset.install else "Install it"
        raise GaveUp(
            f"the agent {self.name} is missing: {word} {problem}.\n{remedy}, or fix agents.{self.name}.command."
        )

    @property
    def argv(self) -> list[str]:
        return [str(self.locate()), *map(_expand_home, self.entry.command[1:])]

    @property
    def installed(self) -> tuple[Path, ...]:
        """The program, its interpreter, and each file that its command names by an absolute path."""
        program = self.locate()
        words = [_expand_home(word.partition("=")[2] if word[:1] == "-" else word) for word in self.entry.command[1:]]
        with suppress(OSError), program.open("rb") as file:
            if file.read(2) == b"#!":
                words += os.fsdecode(file.readline(1024)).split()[:1]
        return program, *(Path(word) for word in words if word.startswith("/") and os.path.isfile(word))  # noqa: PTH113


@cache
def presets() -> dict[str, Preset]:
    tables = tomllib.loads(resources.files(__package__).joinpath("presets.toml").read_text("utf-8"))
    return {name: Preset.model_validate(table) for name, table in tables.items()}


def program_named(name: str, settings: Settings) -> Program:
    """Raises if the settings are wrong. `Program.locate` checks that the program is installed."""
    own = settings.agents.get(name)
    if own is None and name not in presets():
        known = sorted({*presets(), *settings.agents})
        guess = "".join(f"Did you mean {match!r}? " for match in get_close_matches(name.lower(), known, n=1))
        raise RemitError(
            f"there is no agent {name!r}.\n{guess}Use one of {', '.join(known)}, or add [agents.NAME] to config.toml."
        )
    own = own or AgentEntry()
    if own.preset and own.preset not in presets():
        raise RemitError(f"agents.{name}.preset is {own.preset!r}.\nChoose from {', '.join(presets())}.")
    preset = presets().get(own.preset or name) or Preset(entry=AgentEntry())
    given = {field: value for field, value in own if field in own.model_fields_set}
    tables = {"variables": preset.entry.variables | own.variables, "home": preset.entry.home | own.home}
    no_files: dict[str, object] = {"files": []} if preset.files_unless and os.environ.get(preset.files_unless) else {}
    entry = preset.entry.model_copy(update=no_files | given | tables)
    if not (entry.command and entry.command[0]):
        raise RemitError(f'agents.{name} has no command.\nAdd one, such as command = ["{name}", "acp"].')
    if entry.protocol == "acp" and not find_spec("acp"):
        raise RemitError(f"the agent {name} needs Remit's agents extra.\n{to_install('agents')}")
    return Program(name, entry, preset)


def _expand_home(word: str) -> str:
    return str(Path.home() / word[2:]) if word.startswith("~/") else word
