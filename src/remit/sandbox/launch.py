"""All that it takes to start a supervisor."""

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
    """The sandbox may not show Remit's files, so the supervisor brings the module that it imports."""
    return (
        "import sys\n"
        f"sys.modules[{watchdog.__name__!r}] = module = type(sys)('watchdog')\n"
        f"exec({Path(watchdog.__file__).read_text()!r}, vars(module))\n"
        f"{Path(supervisor.__file__).read_text()}"
    )
