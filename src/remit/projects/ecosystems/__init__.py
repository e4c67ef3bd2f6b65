"""The table of ecosystems, and the functions that combine their answers."""

import re
from collections.abc import Iterator, Sequence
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
from remit.projects.manifests import UNREADABLE, DependencyReader
from remit.projects.tree import Tree, decode, has_path, join, name_of, parent, read_text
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
_MANIFESTS = [manifest for ecosystem in ECOSYSTEMS for manifest in ecosystem.manifests.items()]
# One pattern, with a group for each manifest, since every path of a large tree is looked up.
_GROUPS = ["|".join(map(re.escape, globs.split())).replace(r"\*", "[^/]*") for globs, _ in _MANIFESTS]
_MANIFEST_PATH = "(?s:.*/)?(?:{})".format("|".join(f"({group})" for group in _GROUPS))


def access(layout: Layout, linked: Sequence[Path] = ()) -> Access:
    shared = Access(read=linked, etc=[glob for ecosystem in ECOSYSTEMS for glob in ecosystem.etc])
    return sum((ecosystem.access(layout) for ecosystem in ECOSYSTEMS), version_managers(layout.checkout) + shared)


def holds_tests(path: str, tree: Tree) -> bool:
    """Whether a source file has tests inside it, which cannot be restored without its code."""
    patterns = (ecosystem.source_tests.get(Path(path).suffix) for ecosystem in ECOSYSTEMS)
    return any(re.search(pattern, read_text(tree, path)) for pattern in patterns if pattern)


def installed_programs() -> str:
    """List the toolchains on this machine, for a model that is to write commands."""
    names = (name for ecosystem in ECOSYSTEMS for name in ecosystem.toolchain)
    return ", ".join(filter(which, dict.fromkeys(names))) or "none of the usual ones"


def default_carry(checkout: Path) -> tuple[str, ...]:
    return tuple(dict.fromkeys(entry for ecosystem in ECOSYSTEMS for entry in ecosystem.carried(checkout.resolve())))


def linked_folders(checkout: Path, carry: Sequence[str], tree: Tree) -> tuple[Path, ...]:
    """Return the folders outside the checkout that the user's installed dependencies link to."""
    # Whoever can commit could plant a link in a folder that git tracks.
    installed = [source for entry in carry if (source := source_of(checkout, entry)) and not has_path(tree, entry)]
    installed += [active] if (active := venvs.active()) and not active.is_relative_to(checkout) else []
    paths = (path.resolve() for folder in installed for ecosystem in ECOSYSTEMS for path in ecosystem.linked(folder))
    return tuple(
        path
        for path in dict.fromkeys(paths)
        if path.exists() and not path.is_relative_to(checkout)
        if not (checkout.is_relative_to(path) or Path.home().resolve().is_relative_to(path))
    )


def ignored(tree: Tree) -> Iterator[str]:
    """Yield ignore patterns for the files that tools generate, in case the repository does not ignore them."""
    builders = [ecosystem for ecosystem in ECOSYSTEMS if ecosystem.outputs]
    outputs = {marker: ecosystem.outputs for ecosystem in builders for marker in ecosystem.markers}
    yield from (pattern for ecosystem in ECOSYSTEMS for pattern in ecosystem.ignore_patterns)
    for path in tree.paths:
        for output in outputs.get(name_of(path), ()):
            if not has_path(tree, place := join(parent(path), output)):
                yield f"/{place}"


def is_manifest(path: str) -> bool:
    """Whether the file may declare dependencies, or control how they are installed."""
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


def _reader(path: str) -> DependencyReader | None:
    found = re.fullmatch(_MANIFEST_PATH, path.casefold())
    return _MANIFESTS[found.lastindex - 1][1] if found and found.lastindex else None
