"""The interface to an outside program, whichever protocol it speaks."""

import asyncio
import importlib
from typing import Protocol

from remit.agents.outside.permissions import Permissions
from remit.agents.outside.plain import PlainSession
from remit.agents.outside.process import LaunchConfig
from remit.agents.outside.transcript import Transcript
from remit.settings.user import Limits


class Session(Protocol):
    async def open(self) -> bool:
        """Gets ready for a turn. Returns whether the program remembers the earlier ones."""

    async def turn(self, text: str, transcript: Transcript) -> str | None:
        """Runs one turn. Returns why it stopped early, if it did."""

    async def pause(self) -> None:
        """Returns once the program can change no file, until the next `open`."""

    async def close(self) -> None: ...


async def session_for(launch: LaunchConfig, permissions: Permissions, limits: Limits) -> Session:
    if launch.program.entry.protocol == "plain":
        return PlainSession(launch)
    # The library takes most of a second to import, during which other tickets must go on.
    await asyncio.to_thread(importlib.import_module, "remit.agents.outside.acp.session")
    from remit.agents.outside.acp.session import AcpSession

    return AcpSession(launch, permissions, limits)
