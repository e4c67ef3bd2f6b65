"""Runs the web server in the daemon's own event loop."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn
from fastapi import FastAPI

from remit.domain.errors import RemitError


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # The daemon handles signals, so that webhooks are still accepted while it drains.


@asynccontextmanager
async def serving(app: FastAPI, address: str, port: int) -> AsyncIterator[str]:
    """Yields the URL at which it listens."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        listener = socket.create_server((address, port), family=family)
    except OSError as error:
        raise RemitError(
            f"cannot listen on {address}:{port} ({error.strerror}).\nChoose another with --port."
        ) from None
    app.state.address = address
    # An access log would hold the links that sign people in.
    config = uvicorn.Config(
        app, log_level="warning", access_log=False, lifespan="off", ws="none", timeout_graceful_shutdown=3
    )
    server = _Server(config)
    running = asyncio.ensure_future(server.serve([listener]))
    try:
        yield f"http://{f'[{address}]' if ':' in address else address}:{listener.getsockname()[1]}"
    finally:
        app.state.closing = server.should_exit = True
        await running
        await app.state.proofs.close()
