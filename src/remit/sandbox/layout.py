"""What a sandbox is made from."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

Kind = Literal["bubblewrap", "seatbelt", "none"]


@dataclass(frozen=True)
class Layout:
    tree: Path
    """The files to work on. Writable, except for a `.git` pointer file."""
    checkout: Path
    """The user's checkout: where `carry` comes from, and where bubblewrap mounts `tree`."""
    private: Path
    """HOME, /tmp and the carry views. It outlives `close()`; delete it with `remove_tree`."""
    cache: Path
    """Download and build caches. Sandboxes may share it."""
    carry: tuple[str, ...] = ()
    """Ignored files and folders of the checkout, shown as private writable views."""
    read: tuple[Path, ...] = ()
    """Shown read-only at the path given. A link shows its target."""
    write: tuple[Path, ...] = ()
    """Folders shown writable at the path given."""
    hide: tuple[Path, ...] = ()
    """Never shown, except for what the other fields name below them."""
    ports: tuple[int, ...] = ()
    """Ports on the host's loopback that answer inside too."""
    env: tuple[str, ...] = ()
    """Names of host variables to pass in."""
    network: bool = False
    programs: tuple[Path, ...] = ()
    """Folders put first on PATH. Each must be in `read` too."""
    installed: tuple[Path, ...] = ()
    """Programs that need not be on PATH. Each is shown with the toolchain or the packages that it belongs to."""

    @property
    def home(self) -> Path:
        return self.private / "home"

    @property
    def scratch(self) -> Path:
        return self.private / "tmp"

    def root(self, kind: Kind) -> Path:
        """Where commands find the tree."""
        return self.checkout if kind == "bubblewrap" else self.tree

    def resolved(self) -> Self:
        """Mounts and Seatbelt rules work on real paths."""
        return replace(
            self,
            tree=self.tree.resolve(),
            checkout=self.checkout.resolve(),
            private=self.private.resolve(),
            cache=self.cache.resolve(),
            hide=tuple(path.resolve() for path in self.hide),
        )
