"""The folders, ports and variables that a sandbox is given."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from remit.domain.sandbox_limits import DISK_MB, MEMORY_MB, PROCESSES
from remit.sandbox.access import Access

Kind = str
"""The name of one of `kinds.KINDS`."""


@dataclass(frozen=True)
class Installed:
    """The files that an earlier install made. Commands get private views, so the originals never change."""

    folder: Path
    entries: tuple[str, ...]
    """The folders under `files` that appear in the tree."""
    root: Path
    """Where the install saw the tree."""

    @property
    def files(self) -> Path:
        return self.folder / "files"

    @property
    def cache(self) -> Path:
        return self.folder / "cache"

    @property
    def home(self) -> Path:
        return self.folder / "home"


@dataclass(frozen=True)
class Limits:
    memory_mb: int = MEMORY_MB
    processes: int = PROCESSES
    disk_mb: int = DISK_MB
    reserve_mb: int = 0
    """A sandbox that writes much is ended when the disk has less than this free."""


@dataclass(frozen=True)
class Layout:
    tree: Path
    """The files to work on. Writable, except for a `.git` pointer file."""
    checkout: Path
    """The user's checkout: where `carry` comes from, and where bubblewrap mounts `tree`."""
    private: Path
    """HOME, /tmp and the views. It outlives `close()`; delete it with `remove_tree`."""
    cache: Path
    """Download and build caches. Sandboxes may share it. An `environment` brings its own instead."""
    carry: tuple[str, ...] = ()
    """Ignored files and folders of the checkout, shown as private writable views."""
    read: tuple[Path, ...] = ()
    """Shown read-only at the path given. A link shows its target."""
    write: tuple[Path, ...] = ()
    """Folders shown writable at the path given."""
    hide: tuple[Path, ...] = ()
    """Folders that are never shown, except for the paths below them that other fields name."""
    ports: tuple[int, ...] = ()
    """Ports on the host's loopback that answer inside too."""
    hosts: tuple[str, ...] = ()
    """Names, each with any port, that commands reach through a proxy on the host."""
    env: tuple[str, ...] = ()
    """Names of host variables to pass in."""
    network: bool = False
    programs: tuple[Path, ...] = ()
    """Folders put first on PATH. Each must be in `read` too."""
    installed: tuple[Path, ...] = ()
    """Programs that need not be on PATH. Each is shown with the toolchain or the packages that it belongs to."""
    toolchains: Callable[["Layout"], Access] = lambda layout: Access()
    environment: Installed | None = None
    limits: Limits = Limits()
    image: str | None = None
    """For a container."""
    mounted: bool = False
    """Whether commands find the tree at the checkout's path. The sandbox sets it."""

    @property
    def home(self) -> Path:
        return self.private / "home"

    @property
    def scratch(self) -> Path:
        return self.private / "tmp"

    @property
    def root(self) -> Path:
        """Where commands find the tree."""
        return self.checkout if self.mounted else self.tree

    def inside(self, path: Path) -> Path:
        """Return where commands find a path of the checkout. Any other path is unchanged."""
        return self.root / path.relative_to(self.checkout) if path.is_relative_to(self.checkout) else path

    def resolved(self, kind: Kind) -> Self:
        """Return the layout as this kind of sandbox uses it: with real paths, which mounts and Seatbelt rules need."""
        from remit.sandbox.kinds import KINDS  # They import this module.

        mounted, cache = KINDS[kind].mounts, self.cache
        if self.environment:
            cache = self.environment.cache if mounted else self.private / "cache"
        return replace(
            self,
            tree=self.tree.resolve(),
            checkout=self.checkout.resolve(),
            private=self.private.resolve(),
            cache=cache.resolve(),
            hide=tuple(path.resolve() for path in self.hide),
            mounted=mounted,
        )
