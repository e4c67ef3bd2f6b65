"""The HTTP client under every SDK. It adds the key, which no SDK ever sees."""

import ssl
from collections.abc import AsyncIterator
from typing import Any

import httpx2

from remit.models.endpoints import Endpoint
from remit.models.errors import ModelRefused
from remit.models.providers.base import Adapter

_STANDARD_HEADERS = {"accept", "accept-encoding", "connection", "content-length", "content-type", "host", "user-agent"}
_MAX_MEGABYTES = 128


def no_certificates() -> ssl.SSLContext:
    """Returns an empty TLS context. For a client that makes no TLS connection, it saves 20 ms of loading."""
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class Transport(httpx2.AsyncClient):
    def __init__(self, endpoint: Endpoint, adapter: Adapter, stall_seconds: float) -> None:
        url = httpx2.URL(endpoint.base_url)
        try:
            super().__init__(
                verify=no_certificates() if url.scheme == "http" else True,
                # A proxy cannot reach this machine's loopback.
                trust_env=url.host not in ("localhost", "127.0.0.1", "::1"),
                limits=httpx2.Limits(max_connections=None, keepalive_expiry=60),
                timeout=httpx2.Timeout(stall_seconds, connect=min(stall_seconds, 15)),
            )
        except (ImportError, OSError, ValueError, httpx2.InvalidURL) as error:
            # The error's own text may hold a proxy's password.
            raise ModelRefused(
                f"no connection to {endpoint.place} can be set up ({type(error).__name__}).\n"
                "Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE. A SOCKS proxy needs `pip install socksio`."
            ) from None
        self._endpoint = endpoint
        self._adapter = adapter

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        self._set_headers(request.headers)
        request.extensions["timeout"] = self.timeout.as_dict()
        # A redirect would take the key to an address that the user never named.
        options["follow_redirects"] = False
        response = await super().send(request, **options)
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _BoundedStream(response.stream)
        repair = self._adapter.repair_response
        return await repair(response) if repair and response.is_success else response

    def _set_headers(self, headers: httpx2.Headers) -> None:
        endpoint, adapter = self._endpoint, self._adapter
        # An SDK adds account ids and custom headers from the environment, which only its own vendor may get.
        if not endpoint.api.startswith(endpoint.provider):
            for name in set(headers) - _STANDARD_HEADERS - set(adapter.protocol_headers):
                del headers[name]
        name, prefix = adapter.key_header, adapter.key_prefix
        if not adapter.signs_requests:
            for unwanted in (name, "authorization"):
                headers.pop(unwanted, None)
        if endpoint.key_variable == "ANTHROPIC_AUTH_TOKEN":
            name, prefix = "authorization", "Bearer "
        if endpoint.key:
            headers[name] = prefix + endpoint.key


class _BoundedStream(httpx2.AsyncByteStream):
    """An SDK holds a line, or a body that is no stream, in memory until it ends."""

    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > _MAX_MEGABYTES * 2**20:
                raise httpx2.ReadError(f"the response is over {_MAX_MEGABYTES} MB")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
