"""Probing: would the tests notice if the change were wrong?"""

from collections.abc import Sequence

from remit.domain.caveats import Caveat
from remit.domain.probes import Probes
from remit.domain.proof import Row
from remit.domain.wording import listed, printable
from remit.gate.prover import Prover
from remit.projects import is_test_file


async def probe(prover: Prover, base: str, tree: str, rows: Sequence[Row], seconds: float) -> Probes:
    changes = await prover.workspace.repo.trees.changes(base, tree)
    return Probes(unreached=tuple(printable(change.path) for change in changes if not is_test_file(change.path)))


def caveats_of_probes(probes: Probes) -> tuple[Caveat, ...]:
    return (Caveat(kind="unprobed", text=f"not probed: {listed(probes.unreached, 4)}"),) if probes.unreached else ()
