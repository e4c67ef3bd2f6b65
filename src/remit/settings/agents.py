"""The `[agents.NAME]` table: an outside program that can be the Executor."""

import re
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from remit.domain.hosts import host_and_port
from remit.settings.table import Table


def _host(text: str) -> str:
    host_and_port(text)
    return text


Host = Annotated[str, AfterValidator(_host)]


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError("give a variable's name alone. A value belongs under `variables`")
    return name


def _no_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("remove the NUL character")
    return text


def _in_home(text: str) -> str:
    """The path relative to the home folder."""
    path, home = PurePosixPath(_no_nul(text).removeprefix("~/")), Path.home()
    path = path.relative_to(home) if path.is_relative_to(home) else path
    if (
        path.is_absolute()
        or not path.parts
        or ".." in path.parts
        or text.startswith(("~", "$")) != text.startswith("~/")
    ):
        raise ValueError('name a file in the home folder, such as "~/.agent/login.json". Others belong under `read`')
    return str(path)


def _absolute(path: Path) -> Path:
    if not (path := path.expanduser()).is_absolute():
        raise ValueError("give the whole path, from / or ~")
    return path


Text = Annotated[str, AfterValidator(_no_nul)]
Variable = Annotated[str, AfterValidator(_variable)]
HomeFile = Annotated[str, AfterValidator(_in_home)]


class AgentEntry(Table):
    """An entry builds on the preset of its own name. Its lists replace the preset's, and its tables add to them."""

    preset: str | None = None
    """Another preset to build on."""
    command: list[Text] = Field(default_factory=list)
    protocol: Literal["acp", "plain"] = "acp"
    env: list[Variable] = Field(default_factory=list)
    """Names of the user's variables that it gets."""
    variables: dict[Variable, Text] = Field(default_factory=dict)
    files: list[HomeFile] = Field(default_factory=list)
    """Copied from the user's home folder to its own while it runs."""
    home: dict[HomeFile, str] = Field(default_factory=dict)
    """Files for its home folder, each with its text."""
    read: list[Annotated[Path, Field(strict=False), AfterValidator(_absolute)]] = Field(default_factory=list)
    hosts: list[Host] = Field(default_factory=list)
    silence_seconds: float | None = Field(default=None, gt=0)
