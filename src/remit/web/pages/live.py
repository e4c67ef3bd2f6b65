"""Telling a page that it is out of date.

The page then fetches itself again, so a stream that drops can neither lose nor repeat anything.
"""

import hashlib
from collections.abc import AsyncIterator, Callable
from typing import NamedTuple

from fastapi import APIRouter, Request
from fastapi.responses import StreamingResponse

from remit.store import Store
from remit.web.requests import TheApp
from remit.web.streams import event_stream

router = APIRouter()


class Live(NamedTuple):
    subject: str
    """The subject is `board`, `intake`, `setup` or a ticket's id."""
    stamp: str


def watch(store: Store, subject: str) -> Live:
    """Call it before reading what the page shows."""
    state: object
    if subject == "board":
        state = store.fingerprint(), store.running_event_count(), store.memories.proposed()
    elif subject == "intake":
        state = store.triggers.fingerprint()
    else:
        state = store.history(subject).length(), store.fingerprint()
    return Live(subject, hashlib.sha256(repr(state).encode()).hexdigest()[:12])


@router.get("/live/{subject}")
async def live(request: Request, subject: str, app: TheApp) -> StreamingResponse:
    return stamps(request, lambda: watch(app.store, subject).stamp)


def stamps(request: Request, current: Callable[[], str]) -> StreamingResponse:
    """Streams the stamp, at once and whenever it changes."""
    first = current()

    async def news() -> AsyncIterator[str]:
        yield f"retry: 1000\ndata: {(told := first)}\n\n"
        while True:
            yield ""
            if (stamp := current()) != told:
                yield f"data: {(told := stamp)}\n\n"

    return event_stream(request, news())
