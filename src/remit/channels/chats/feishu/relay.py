"""The long connection's process. `lark-oapi` takes seconds to import, and takes over its process's event loop.

In: one line of orders, then `stored` or `failed` for each event. Out: `event JSON` lines, then `ended WHY`.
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
    orders = json.loads(sys.stdin.readline())
    answers: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=_follow_parent, args=[answers], daemon=True).start()
    sys.stdout = sys.stderr  # The pipe is for `_say` alone.
    logging.disable()
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)

    import lark_oapi as lark  # type: ignore[import-untyped]

    def relay(event: Any) -> None:
        _say("event", json.dumps({"header": {"event_type": event.header.event_type}, "event": event.event}))
        if answers.get() != "stored":
            raise RuntimeError("not stored")  # The SDK answers 500, and Feishu sends it again.

    handlers = lark.EventDispatcherHandler.builder("", "")
    for kind in orders["events"]:
        handlers.register_p2_customized_event(kind, relay)
    client = lark.ws.Client(orders["id"], orders["secret"], event_handler=handlers.build(), domain=orders["url"])
    # The SDK's own retries can give up in silence, so the parent does them.
    client.on_reconnecting = lambda: _end("was lost, or could not be made.")
    _watch(loop)
    try:
        client.start()
    except lark.ws.exception.ClientException as error:
        _end(f"was refused with code {error.code}. Check the app's id and secret, and its way of subscribing.")


def _follow_parent(answers: queue.SimpleQueue[str]) -> None:
    for line in sys.stdin:
        answers.put(line.strip())
    os._exit(0)  # The pipe closes however the parent dies.


def _watch(loop: asyncio.AbstractEventLoop) -> None:
    """Die if the loop stalls: the SDK's first request blocks it, and has no timeout."""
    signal.alarm(_STALL_SECONDS)
    loop.call_later(_STALL_SECONDS / 3, _watch, loop)


def _say(kind: str, rest: str) -> None:
    print(kind, rest, file=sys.__stdout__, flush=True)


def _end(why: str) -> NoReturn:
    _say("ended", why)
    os._exit(1)


if __name__ == "__main__":
    main()
