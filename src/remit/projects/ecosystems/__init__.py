"""Every ecosystem, and the questions that all of them answer together."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import translate
from functools import cache
from pathlib import Path
from shutil import which

from remit.projects.ecosystems import others
from remit.projects.ecosystems.base import Ecosystem
from remit.projects.ecosystems.bats import Bats
from remit.projects.ecosystems.cmake import CMake
from remit.projects.ecosystems.go import Go
from remit.projects.ecosystems.gradle import Gradle
from remit.projects.ecosystems.make import Make
from remit.projects.ecosystems.maven import Maven
from remit.projects.ecosystems.meson import Meson
from remit.projects.ecosystems.node import Node
from remit.projects.ecosystems.php import Php
from remit.projects.ecosystems.python import Python
from remit.projects.ecosystems.ruby import Ruby
from remit.projects.ecosystems.rust import Rust
from remit.projects.manifests import UNREADABLE, Declared
from remit.projects.tree import Tree, decode, holds, join, name_of, parent, read_text
from remit.projects.version_managers import version_managers
from remit.sandbox import venvs
from remit.sandbox.access import Access
from remit.sandbox.carry import source_of
from remit.sandbox.layout import Layout

ECOSYSTEMS: tuple[Ecosystem, ...] = (
    Python(),
    Node(),
    Go(),
    Rust(),
    Ruby(),
    Maven(),
    Gradle(),
    Php(),
    CMake(),
    Meson(),
    Bats(),
    Make(),
    *others.ALL,
)


def access(layout: Layout, linked: Sequence[Path] = ()) -> Access:
    return sum(
        (ecosystem.access(layout) for ecosystem in ECOSYSTEMS), version_managers(layout.checkout) + Access(read=linked)
    )


def holds_tests(path: str, tree: Tree) -> bool:
    """Whether a source file has tests inside it, which cannot be put back apart from its code."""
    patterns = (it.source_tests.get(Path(path).suffix) for it in ECOSYSTEMS)
    return any(re.search(pattern, read_text(tree, path)) for pattern in patterns if pattern)


def installed_programs() -> str:
    """The toolchains on this machine, for a model that is to write commands."""
    names = (name for ecosystem in ECOSYSTEMS for name in ecosystem.toolchain)
    return ", ".join(filter(which, dict.fromkeys(names))) or "none of the usual ones"


def default_carry(checkout: Path) -> tuple[str, ...]:
    return tuple(dict.fromkeys(entry for ecosystem in ECOSYSTEMS for entry in ecosystem.carried(checkout.resolve())))


def beside(checkout: Path, carry: Sequence[str], tree: Tree) -> tuple[Path, ...]:
    """The folders outside the checkout that the user's own installed dependencies link to."""
    # Whoever can commit could plant a link in a folder that git tracks.
    installed = [source for entry in carry if (source := source_of(checkout, entry)) and not holds(tree, entry)]
    installed += [active] if (active := venvs.active()) and not active.is_relative_to(checkout) else []
    paths = (path.resolve() for it in installed for ecosystem in ECOSYSTEMS for path in ecosystem.linked(it))
    return tuple(
        path
        for path in dict.fromkeys(paths)
        if path.exists() and not path.is_relative_to(checkout)
        if not (checkout.is_relative_to(path) or Path.home().resolve().is_relative_to(path))
    )


def ignored(tree: Tree) -> Iterator[str]:
    """Patterns for what tools leave in repositories that do not ignore it."""
    outputs = {marker: it.outputs for it in ECOSYSTEMS for marker in it.markers if it.outputs}
    yield from (pattern for ecosystem in ECOSYSTEMS for pattern in ecosystem.litter)
    for path in tree.paths:
        for output in outputs.get(name_of(path), ()):
            if not holds(tree, place := join(parent(path), output)):
                yield f"/{place}"


def is_manifest(path: str) -> bool:
    """Whether the file may declare dependencies, or steer how they are installed."""
    return _reader(path) is not None


def changes_dependencies(path: str, old: bytes | None, new: bytes | None) -> bool:
    """Whether going from `old` to `new` alters what gets installed. None stands for an absent file."""
    declared = _reader(path)
    if declared is None or old == new:
        return False
    try:
        after = declared(decode(new)) if new is not None else None
    except UNREADABLE:
        return True
    try:
        before = declared(decode(old)) if old is not None else None
    except UNREADABLE:
        before = None
    return (before or None) != (after or None)


def _reader(path: str) -> Declared | None:
    parts = path.casefold().split("/")
    for depth, pattern, readers in _readers():
        if found := pattern.match("/".join(parts[-depth:])):
            return readers[str(found.lastgroup)]
    return None


@cache
def _readers() -> list[tuple[int, re.Pattern[str], dict[str, Declared]]]:
    """One pattern for each length of path, since every path of a large tree is looked up."""
    globs = [(glob, it) for each in ECOSYSTEMS for names, it in each.manifests.items() for glob in names.split()]
    tables = []
    for depth in sorted({glob.count("/") + 1 for glob, _ in globs}):
        named = {f"glob{at}": pair for at, pair in enumerate(globs) if pair[0].count("/") + 1 == depth}
        pattern = re.compile("|".join(f"(?P<{name}>{translate(glob)})" for name, (glob, _) in named.items()))
        tables.append((depth, pattern, {name: reader for name, (_, reader) in named.items()}))
    return tables
