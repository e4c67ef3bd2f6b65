"""No sandbox, for `--sandbox none`."""

from collections.abc import Collection
from pathlib import Path

from remit.sandbox.kinds.base import SandboxKind


class Unconfined(SandboxKind):
    name = "none"

    def caveats(self, carried: Collection[Path]) -> list[str]:
        return ["There is no sandbox: commands can read and change all that you can, and use the network."]
