"""Keeping the long connection's process alive, and taking its events."""

import asyncio
import json
import logging
import random
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from remit.channels.channel import Malformed, ServiceRefused
from remit.channels.chats.feishu.events import RECALLED, RECEIVED
from remit.domain.wording import to_install
from remit.settings.feishu import Feishu

_log = logging.getLogger(__name__)
_SHORTEST_WAIT, _LONGEST_WAIT = 0.1, 120
_LINE_BYTES = 2**25

Take = Callable[[bytes], Awaitable[None]]


def require_extra(module: str) -> None:
    if find_spec(module) is None:
        raise ServiceRefused(f"Feishu needs Remit's feishu extra.\n{to_install('feishu')}")


async def hold(table: Feishu, app_secret: str, take: Take, first_wait: float) -> None:
    """Until cancelled. An event is acknowledged only when `take` has returned."""
    require_extra("lark_oapi")
    orders = {"url": table.api_url, "id": table.app_id, "secret": app_secret, "events": [RECEIVED, RECALLED]}
    wait = first_wait = max(first_wait, _SHORTEST_WAIT)
    while True:
        started = time.monotonic()
        why = await _relay(json.dumps(orders).encode(), take)
        if time.monotonic() - started > _LONGEST_WAIT:
            wait = first_wait
        _log.warning("Feishu's long connection %s Connecting again in about %g s.", why, wait)
        await asyncio.sleep(wait * random.uniform(0.75, 1.25))
        wait = min(wait * 2, _LONGEST_WAIT)


async def _relay(orders: bytes, take: Take) -> str:
    """One process, from its start to its end. Returns why it ended."""
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", Path(__file__).with_name("relay.py")),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,  # The SDK's errors show the connection's address, which holds a key.
        limit=_LINE_BYTES,
        start_new_session=True,
    )
    assert child.stdin and child.stdout
    try:
        child.stdin.write(orders + b"\n")
        async for line in child.stdout:
            kind, _, rest = line.partition(b" ")
            if kind == b"ended":
                return rest.decode().strip()
            child.stdin.write(b"stored\n" if await _taken(take, rest) else b"failed\n")
        return f"ended with its process (status {await child.wait()})."
    finally:
        with suppress(ProcessLookupError):
            child.kill()
        child.stdin.close()
        await child.wait()


async def _taken(take: Take, payload: bytes) -> bool:
    try:
        await take(payload)
    except Malformed as error:
        _log.warning("An event was dropped: %s", error)  # Sending it again would not mend it.
    except Exception as error:
        _log.warning("An event could not be stored (%s). Feishu will send it again.", type(error).__name__)
        return False
    return True
