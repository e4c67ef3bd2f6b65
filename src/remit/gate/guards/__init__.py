"""Guards that need no model: what a reviewer would stop at, whatever the tests say."""

from dataclasses import dataclass

from remit.domain.caveats import Caveat
from remit.domain.flags import Flag
from remit.gate.guards.candidate import Candidate
from remit.gate.guards.ignore_rules import exposed_secret_files, ignored_by_target
from remit.gate.guards.links import broken_links
from remit.gate.guards.names import clashing_names
from remit.gate.guards.secrets import added_secrets
from remit.gate.guards.sizes import huge_files
from remit.gate.guards.strays import stray_files
from remit.gate.guards.suppressions import added_suppressions
from remit.git import Repository

_GUARDS = (
    added_secrets,
    exposed_secret_files,
    huge_files,
    stray_files,
    ignored_by_target,
    clashing_names,
    broken_links,
)


@dataclass(frozen=True)
class Inspection:
    flags: tuple[Flag, ...] = ()
    caveats: tuple[Caveat, ...] = ()


async def inspect(repo: Repository, base: str, tree: str) -> Inspection:
    candidate = await Candidate.of(repo, base, tree)
    flags: dict[str, Flag] = {}
    for guard in _GUARDS:
        async for flag in guard(candidate):
            flags.setdefault(flag.id, flag)
    return Inspection(tuple(flags.values()), await added_suppressions(candidate))
