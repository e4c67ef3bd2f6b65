"""A server at an address, over streamable HTTP."""

import os
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp.client.streamable_http import streamable_http_client

from remit.settings.user import McpServer
from remit.workspace.mcp.messages import MAX_RESULT_BYTES, TOO_LARGE, ServerError


@asynccontextmanager
async def http(server: McpServer, fail: Callable[[ServerError], None]) -> AsyncIterator[Any]:
    """`fail` gets the errors that the library would hide, or would report with the URL in them."""

    async def inspect(response: httpx2.Response) -> None:
        if response.request.method == "POST" and response.status_code in (401, 403):
            fail(ServerError(f"refused access (HTTP {response.status_code}). The user must check its `token_env`."))
        elif response.request.method == "POST" and response.is_redirect and not _is_same_host(response):
            fail(ServerError("redirects to another address. The user must check its `url`."))
        elif response.headers.get("content-encoding", "identity") != "identity":
            fail(ServerError("compressed its answer though asked not to, so its size cannot be bounded."))
            await response.aclose()
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _Bounded(response.stream, fail)

    headers = {"Accept-Encoding": "identity", **_authorization(server)}
    # The caller times each whole call.
    async with (
        httpx2.AsyncClient(headers=headers, timeout=None, event_hooks={"response": [inspect]}) as client,
        streamable_http_client(server.url or "", http_client=client, max_sse_event_size=None) as streams,
    ):
        yield streams


def _is_same_host(redirect: httpx2.Response) -> bool:
    return redirect.url.join(redirect.headers.get("location", "")).host == redirect.url.host


def _authorization(server: McpServer) -> dict[str, str]:
    if not server.token_env:
        return {}
    token = os.environ.get(server.token_env, "").strip()
    if not re.fullmatch(r"[ -~]+", token):
        raise ServerError(f"needs a token. The user must set {server.token_env} to it, as one line of ASCII.")
    return {"Authorization": f"Bearer {token}"}


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, fail: Callable[[ServerError], None]) -> None:
        self._stream = stream
        self._fail = fail

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > MAX_RESULT_BYTES:
                self._fail(ServerError(TOO_LARGE))
                return
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
