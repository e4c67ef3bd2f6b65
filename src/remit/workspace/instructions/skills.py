"""Skills: folders with a SKILL.md, which agents read when a task calls for one."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from remit.domain.errors import RemitError
from remit.domain.wording import printable
from remit.git import Tree
from remit.sandbox import remove_tree
from remit.settings.front_matter import Keys, MarkdownFile
from remit.workspace.instructions.tracked import TrackedFiles

MAIN = "SKILL.md"
MAX_FILES, MAX_MEGABYTES = 500, 20

_IN_REPOSITORY = (".remit", ".agents", ".claude", ".github", ".codex", ".gemini", ".cursor", ".opencode")
_IN_PACKAGE = re.compile(r"(.+?)/\.(?:agents|claude)/skills(?=/|$)")
_KEYS: Keys = {"name": "text", "description": "text", "disablemodelinvocation": "text"}
_MAX_BYTES = MAX_MEGABYTES * 2**20
_NOT_COPIED = re.compile(r"\..*|node_modules|__pycache__")


@dataclass(frozen=True)
class SkillFile:
    name: str
    read: Callable[[], bytes | None]
    is_program: bool


@dataclass(frozen=True)
class SkillFolder:
    source: str
    """Its name in messages."""
    files: Iterable[SkillFile]
    package: str = ""
    """The part of the repository that it belongs to, if not to all of it."""


@dataclass(frozen=True)
class Skill:
    name: str
    """Also the name of its copy's folder."""
    description: str
    only_if_named: bool


@dataclass(frozen=True)
class Skills:
    folder: Path
    found: tuple[Skill, ...] = ()
    problems: tuple[str, ...] = ()


def install_skills(target: Tree, user_folders: Iterable[Path], into: Path) -> Skills:
    """Copies the target's skills and the user's to where agents can read them. Of two with one name, the first wins."""
    if into.exists():
        remove_tree(into)
    found: dict[str, Skill] = {}
    problems = []
    for folder in (*_in_target(target), *(folder for place in user_folders for folder in _on_disk(place))):
        try:
            files = {file.name: file for file in islice(folder.files, MAX_FILES + 1)}
            skill = _read(folder, files)
            if skill.name.casefold() not in found:
                _copy(folder.source, files.values(), into / skill.name)
                found[skill.name.casefold()] = skill
        except RemitError as error:
            problems.append(printable(f"a skill is left out. {error}"))
    return Skills(into, tuple(found.values()), tuple(dict.fromkeys(problems)))


def other_agents_folders() -> list[Path]:
    """Where other agents keep the user's skills."""
    homes = (
        "~/.agents",
        os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude",
        os.environ.get("CODEX_HOME") or "~/.codex",
        *("~/.copilot", "~/.gemini", "~/.cursor"),
        f"{os.environ.get('XDG_CONFIG_HOME') or '~/.config'}/opencode",
    )
    return [Path(os.path.expanduser(home), "skills") for home in homes]  # noqa: PTH111 - never raises


def places_in(tree: Tree) -> dict[str, str]:
    """The folders that may hold a repository's skills, each with its package."""
    nested = (_IN_PACKAGE.match(path) for path in tree.paths if "/skills" in path)
    return {f"{tool}/skills": "" for tool in _IN_REPOSITORY} | {found[0]: found[1] for found in nested if found}


def _in_target(target: Tree) -> Iterator[SkillFolder]:
    tracked = TrackedFiles(target)
    for place, package in places_in(target).items():
        files = {name: path for name, path in tracked.walk(place) if tracked.is_file(path)}
        for folder in _outermost(name.rpartition("/")[0] for name in files if name.upper().endswith("/SKILL.MD")):
            own = [
                SkillFile(name[len(folder) + 1 :], partial(target.read, path), target.entries[path].mode == "100755")
                for name, path in files.items()
                if name.startswith(f"{folder}/")
            ]
            yield SkillFolder(f"{place}/{folder}", own, package)


def _outermost(folders: Iterable[str]) -> list[str]:
    """A SKILL.md inside another skill is one of its side files."""
    every = sorted(set(folders))
    return [folder for folder in every if not any(folder.startswith(f"{other}/") for other in every)]


def _on_disk(place: Path, depth: int = 2) -> Iterator[SkillFolder]:
    try:
        folders = sorted(path for path in place.iterdir() if not _NOT_COPIED.fullmatch(path.name))
    except OSError:
        return
    for folder in folders:
        if os.path.lexists(folder / MAIN) or os.path.lexists(folder / MAIN.lower()):
            yield SkillFolder(str(folder), _files_on_disk(folder))
        elif depth > 1:
            yield from _on_disk(folder, depth - 1)


def _files_on_disk(folder: Path) -> Iterator[SkillFile]:
    # Tools for dotfiles link the folder, or each file in it. No other link may bring a file into the sandbox.
    homes = (Path(os.path.realpath(folder)), Path(os.path.realpath(folder / MAIN)).parent)
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not _NOT_COPIED.fullmatch(name))
        for path in (Path(parent, name) for name in sorted(names) if not _NOT_COPIED.fullmatch(name)):
            real = Path(os.path.realpath(path))
            if os.path.isfile(real) and any(map(real.is_relative_to, homes)):  # noqa: PTH113 - never raises
                yield SkillFile(str(path.relative_to(folder)), partial(_head, real), os.access(real, os.X_OK))


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_MAX_BYTES + 1)


def _read(folder: SkillFolder, files: dict[str, SkillFile]) -> Skill:
    if len(files) > MAX_FILES:
        raise RemitError(f"{folder.source}: it has over {MAX_FILES} files.\nRemove some.")
    if MAIN not in files:
        raise RemitError(f"{folder.source}: it has no file named {MAIN}, in capitals.\nRename it, or mend the link.")
    document = MarkdownFile(f"{folder.source}/{MAIN}", "", files[MAIN].read).parse(_KEYS, lenient=True)
    if not (description := document.text("description")):
        raise RemitError(f"{document.source}: it has no description.\nAdd `description:`, and say when to use it.")
    words = f"{folder.package} {document.text('name') or folder.source.rpartition('/')[2]}"
    if not (name := "-".join(re.findall(r"\w+", words))[:64]):
        raise RemitError(f"{document.location('name')}: the name has no letter.\nWrite one such as `name: release`.")
    where = f"(in {folder.package}) " if folder.package else ""
    return Skill(name, where + description, document.text("disablemodelinvocation").casefold() in ("true", "yes"))


def _copy(source: str, files: Iterable[SkillFile], into: Path) -> None:
    left = _MAX_BYTES
    try:
        for file in files:
            data = file.read() or b""
            if (left := left - len(data)) < 0:
                raise OSError(0, f"it is over {MAX_MEGABYTES} MB")
            if {"", ".", ".."} & set(file.name.split("/")):  # Git refuses to check out such a name, but stores it.
                raise OSError(0, f"{file.name} is no plain name")
            path = into / file.name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data.replace(b"${CLAUDE_SKILL_DIR}", bytes(into)) if file.name == MAIN else data)
            path.chmod(0o555 if file.is_program else 0o444)
    except OSError as error:
        remove_tree(into)
        raise RemitError(f"{source}: cannot copy it: {error.strerror}.\nFix it, or remove it.") from None
