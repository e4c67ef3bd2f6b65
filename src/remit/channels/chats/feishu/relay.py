"""The long connection, in a process of its own: `lark-oapi` takes seconds to import and takes over the event loop.

Input: one line of JSON settings, then `stored` or `failed` for each event.
Output: `event JSON` lines, then `ended WHY`.
"""

import asyncio
import json
import logging
import os
import queue
import signal
import sys
import threading
from typing import Any, NoReturn

_STALL_SECONDS = 90


def main() -> None:
    config = json.loads(sys.stdin.readline())
    answers: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=_read_parent, args=[answers], daemon=True).start()
    sys.stdout = sys.stderr  # The pipe is for `_send` alone.
    logging.disable()
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)

    import lark_oapi as lark  # type: ignore[import-untyped]

    def relay(event: Any) -> None:
        _send("event", json.dumps({"header": {"event_type": event.header.event_type}, "event": event.event}))
        if answers.get() != "stored":
            raise RuntimeError("not stored")  # The SDK answers 500, and Feishu sends it again.

    handlers = lark.EventDispatcherHandler.builder("", "")
    for kind in config["events"]:
        handlers.register_p2_customized_event(kind, relay)
    client = lark.ws.Client(config["id"], config["secret"], event_handler=handlers.build(), domain=config["url"])
    # The SDK's own retries can give up silently, so the parent reconnects instead.
    client.on_reconnecting = lambda: _end("was lost, or could not be made.")
    _exit_if_stalled(loop)
    try:
        client.start()
    except lark.ws.exception.ClientException as error:
        _end(f"was refused with code {error.code}. Check the app's id and secret, and its way of subscribing.")


def _read_parent(answers: queue.SimpleQueue[str]) -> None:
    for line in sys.stdin:
        answers.put(line.strip())
    os._exit(0)  # The pipe closes however the parent dies.


def _exit_if_stalled(loop: asyncio.AbstractEventLoop) -> None:
    """The SDK's first request blocks the loop, and has no timeout."""
    signal.alarm(_STALL_SECONDS)
    loop.call_later(_STALL_SECONDS / 3, _exit_if_stalled, loop)


def _send(kind: str, rest: str) -> None:
    print(kind, rest, file=sys.__stdout__, flush=True)


def _end(reason: str) -> NoReturn:
    _send("ended", reason)
    os._exit(1)


if __name__ == "__main__":
    main()
