"""Guards that need no model: what a reviewer would stop at, whatever the tests say."""

from dataclasses import dataclass

from remit.domain.caveats import Caveat
from remit.domain.flags import Flag
from remit.domain.wording import printable
from remit.git import Repository


@dataclass(frozen=True)
class Inspection:
    flags: tuple[Flag, ...] = ()
    caveats: tuple[Caveat, ...] = ()


async def inspect(repo: Repository, base: str, tree: str) -> Inspection:
    added = [printable(change.path) for change in await repo.trees.changes(base, tree) if not change.old]
    return Inspection(
        tuple(Flag(kind="stray", path=path, text=f"{path} is a backup") for path in added if path.endswith(".bak"))
    )
