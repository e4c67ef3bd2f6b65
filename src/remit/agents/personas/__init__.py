"""Personas: Markdown files that give a sub-agent a role. The shipped ones are in this folder."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from remit.agents.personas.persona import KEYS, Persona, read_persona
from remit.domain.errors import RemitError
from remit.domain.wording import headline, listed, printable
from remit.projects import Tree
from remit.settings.front_matter import MarkdownFile, files_in_folder, files_in_tree


@dataclass(frozen=True)
class Personas:
    _by_name: Mapping[str, Persona | str]
    """A broken file's name maps to its error, so that no other persona is used in its place."""
    problems: tuple[str, ...]

    def __iter__(self) -> Iterator[Persona]:
        """Sorted by name, so that a prompt that lists them is the same on every run."""
        return (found for _, found in sorted(self._by_name.items()) if isinstance(found, Persona))

    def get(self, name: str) -> Persona:
        found = self._by_name.get(name.strip().casefold())
        if isinstance(found, Persona):
            return found
        raise RemitError(
            found
            or f"there is no persona named {headline(printable(name), 64)!r}.\n"
            f"Choose one of: {listed((persona.name for persona in self), most=200)}."
        )


def load_personas(target: Tree | None, user_folder: Path) -> Personas:
    """`target` is the target branch's tree, so that an agent cannot write its own persona."""
    # Where two share a name, the one from the earlier folder wins.
    folders = [
        (files_in_tree(target.paths, target.read, ".remit/personas") if target else [], False),
        (files_in_tree(target.paths, target.read, ".claude/agents", deep=True) if target else [], True),
        (files_in_folder(user_folder / "personas"), False),
        (files_in_folder(Path(os.path.expanduser("~/.claude/agents")), deep=True), True),  # noqa: PTH111 - never raises
    ]
    by_name: dict[str, Persona | str] = {}
    problems: list[str] = []
    for files, claude in folders:
        in_folder: dict[str, Persona | str] = {}
        for file in files:
            names, found = _read(file, claude)
            if isinstance(found, str):
                problems.append(found)
            elif isinstance(other := in_folder.get(found.name.casefold()), Persona):
                problems.append(
                    f"{file.source}, line 1: {other.source} is also named {other.name}.\nRename one of them."
                )
            in_folder = {name.casefold(): found for name in names} | in_folder
        by_name = in_folder | by_name
    return Personas(_shipped() | by_name, tuple(problems))


@cache
def _shipped() -> dict[str, Persona | str]:
    read = (_read(file, claude=False) for file in files_in_folder(Path(__file__).parent))
    return {name.casefold(): found for names, found in read for name in names}


def _read(file: MarkdownFile, claude: bool) -> tuple[list[str], Persona | str]:
    """The names that a file takes, and its persona or its error."""
    try:
        persona = read_persona(file.parse(KEYS, lenient=claude), file.stem, claude=claude)
    except RemitError as error:
        names = [file.stem]
        with suppress(RemitError):
            names += filter(None, [file.parse({"name": "text"}, lenient=True).text("name")])
        return names, str(error)
    return [persona.name], persona
