"""The HTTP client under every SDK. It adds the key, which no SDK ever sees."""

import ssl
from typing import Any

import httpx2

from remit.models.endpoints import Endpoint
from remit.models.errors import ModelRefused
from remit.models.providers.base import NO_KEY, Adapter

_STANDARD_HEADERS = {"accept", "accept-encoding", "connection", "content-length", "content-type", "host", "user-agent"}


def no_certificates() -> ssl.SSLContext:
    """Returns an empty TLS context. For a client that makes no TLS connection, it saves 20 ms of loading."""
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class Transport(httpx2.AsyncClient):
    def __init__(self, endpoint: Endpoint, adapter: Adapter, stall_seconds: float) -> None:
        url = httpx2.URL(endpoint.base_url)
        try:
            super().__init__(
                verify=True if url.scheme == "https" else no_certificates(),
                # A proxy cannot reach this machine's loopback.
                trust_env=url.host not in ("localhost", "127.0.0.1", "::1"),
                limits=httpx2.Limits(max_connections=None, keepalive_expiry=60),
                timeout=None,
            )
        except (ImportError, OSError, ValueError, httpx2.InvalidURL) as error:
            # The error's own text may hold a proxy's password.
            raise ModelRefused(
                f"no connection to {endpoint.base_url} can be set up ({type(error).__name__}).\n"
                "Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE. A SOCKS proxy needs `pip install socksio`."
            ) from None
        self._endpoint = endpoint
        self._adapter = adapter
        self._timeouts = httpx2.Timeout(stall_seconds, connect=min(stall_seconds, 15)).as_dict()

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        self._set_headers(request.headers)
        request.extensions["timeout"] = self._timeouts
        # A redirect would take the key to an address that the user never named.
        options["follow_redirects"] = False
        response = await super().send(request, **options)
        repair = self._adapter.repair_response
        return await repair(response) if repair and response.is_success else response

    def _set_headers(self, headers: httpx2.Headers) -> None:
        endpoint, adapter = self._endpoint, self._adapter
        # An SDK adds account ids and custom headers from the environment, which only its own vendor may get.
        if not endpoint.api.startswith(endpoint.provider):
            for name in set(headers) - _STANDARD_HEADERS - set(adapter.protocol_headers):
                del headers[name]
        name, prefix = adapter.key_header, adapter.key_prefix
        if endpoint.key:
            headers[name] = prefix + endpoint.key
        elif headers.get(name) == prefix + NO_KEY:
            del headers[name]
