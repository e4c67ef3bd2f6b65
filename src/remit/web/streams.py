"""Server-sent events."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress

from fastapi import Request
from fastapi.responses import StreamingResponse

from remit.store import StoreUnavailable
from remit.web.auth import credentials_of

_POLL_SECONDS, _PING_SECONDS = 0.25, 15


def event_stream(request: Request, messages: AsyncIterator[str]) -> StreamingResponse:
    """Streams `messages`, which yields "" when idle, until they end, the server stops or the token is revoked."""

    async def stream() -> AsyncIterator[str]:
        last_sent = time.monotonic()
        with suppress(StoreUnavailable):  # The client connects again.
            async for message in messages:
                if request.app.state.closing or not credentials_of(request).is_still_valid(request.state.holder):
                    return
                if message or time.monotonic() - last_sent > _PING_SECONDS:
                    last_sent = time.monotonic()
                    yield message or ": still here\n\n"
                await asyncio.sleep(0 if message else _POLL_SECONDS)

    return StreamingResponse(stream(), media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})
