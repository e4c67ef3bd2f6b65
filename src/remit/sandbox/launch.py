"""All that it takes to start a supervisor."""

import marshal
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from remit.sandbox import supervisor, watchdog
from remit.sandbox.layout import Layout


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str]
    """A confined Python, which runs what comes on its standard input."""
    env: Mapping[str, str]
    control: tuple[Path, str] | None = None
    """Where no descriptor can be passed in: the path of a socket to listen on, and that path inside."""
    counts_own_processes: bool = False
    """Whether RLIMIT_NPROC counts this sandbox's processes alone."""


def supervisor_program(launch: Launch, layout: Layout, address: int | str, ports: Sequence[int]) -> bytes:
    limits = layout.limits
    temporary = Path("/tmp") if layout.mounted else layout.scratch
    folders = [*map(str, (layout.root, layout.home, temporary, layout.cache, *layout.write))]
    measured = f"Watchdog({limits.memory_mb}, {limits.processes}, {limits.disk_mb}, {limits.reserve_mb}, {folders!a})"
    # The kernel's limit only holds a fork bomb until the watchdog has seen it.
    most = 2 * limits.processes if launch.counts_own_processes else 0
    return f"{_source()}\nmain({address!a}, {list(ports)}, {most}, {measured})\n".encode()


@cache
def _source() -> str:
    """The sandbox may not show Remit's files, so the supervisor brings the module that it imports.

    Compiling them would take a tenth of a sandbox's start, so a Python of the same version gets them compiled.
    """
    sources = [Path(str(module.__file__)).read_text() for module in (watchdog, supervisor)]
    compiled = marshal.dumps([compile(source, "supervisor", "exec", dont_inherit=True) for source in sources])
    return (
        "import marshal, sys\n"
        f"is_same = sys.version == {sys.version!a}\n"
        f"first, second = marshal.loads(bytes.fromhex({compiled.hex()!a})) if is_same else {sources!a}\n"
        f"sys.modules[{watchdog.__name__!a}] = module = type(sys)('watchdog')\n"
        "exec(first, vars(module))\n"
        "exec(second)\n"
    )
