"""Keeps the process for Feishu's long connection running, and receives its events."""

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

from remit.channels.channel import Malformed
from remit.channels.chats.feishu.events import RECALLED, RECEIVED
from remit.channels.chats.feishu.settings import Feishu
from remit.domain.errors import ServiceRefused
from remit.domain.wording import to_install

_log = logging.getLogger(__name__)
_MIN_WAIT, _MAX_WAIT = 0.1, 120
_MAX_LINE_BYTES = 2**25

OnEvent = Callable[[bytes], Awaitable[None]]


def require_extra(module: str) -> None:
    if find_spec(module) is None:
        raise ServiceRefused(f"Feishu needs Remit's feishu extra.\n{to_install('feishu')}")


async def stay_connected(table: Feishu, app_secret: str, on_event: OnEvent, first_wait: float) -> None:
    """Runs until cancelled. An event is acknowledged only after `on_event` has returned."""
    require_extra("lark_oapi")
    config = {"url": table.api_url, "id": table.app_id, "secret": app_secret, "events": [RECEIVED, RECALLED]}
    wait = first_wait = max(first_wait, _MIN_WAIT)
    while True:
        started = time.monotonic()
        reason = await _run_relay(json.dumps(config).encode(), on_event)
        if time.monotonic() - started > _MAX_WAIT:
            wait = first_wait
        _log.warning("Feishu's long connection %s Connecting again in about %g s.", reason, wait)
        await asyncio.sleep(wait * random.uniform(0.75, 1.25))
        wait = min(wait * 2, _MAX_WAIT)


async def _run_relay(config: bytes, on_event: OnEvent) -> str:
    """Runs one relay process to its end. Returns why it ended."""
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", Path(__file__).with_name("relay.py")),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,  # The SDK's errors show the connection's URL, which contains a key.
        limit=_MAX_LINE_BYTES,
        start_new_session=True,
    )
    assert child.stdin and child.stdout
    try:
        child.stdin.write(config + b"\n")
        async for line in child.stdout:
            kind, _, rest = line.partition(b" ")
            if kind == b"ended":
                return rest.decode().strip()
            child.stdin.write(b"stored\n" if await _handle(on_event, rest) else b"failed\n")
        return f"ended with its process (status {await child.wait()})."
    finally:
        with suppress(ProcessLookupError):
            child.kill()
        child.stdin.close()
        await child.wait()


async def _handle(on_event: OnEvent, payload: bytes) -> bool:
    try:
        await on_event(payload)
    except Malformed as error:
        _log.warning("An event was dropped: %s", error)  # Sending it again would not help.
    except Exception as error:
        _log.warning("An event could not be stored (%s). Feishu will send it again.", type(error).__name__)
        return False
    return True
