"""The HTTP client under every SDK. It alone holds the key."""

import json
import ssl
from typing import Any

import httpx2

from remit.models.endpoints import Endpoint
from remit.models.errors import ModelRefused

# What the SDKs get in place of a key, so that none falls back to its own variable.
NO_KEY = "unused"

_KEY_HEADERS = {"anthropic": ("x-api-key", ""), "google": ("x-goog-api-key", "")}
_BEARER = ("authorization", "Bearer ")
_PLAIN_HEADERS = {
    "accept",
    "accept-encoding",
    "anthropic-beta",
    "anthropic-version",
    "connection",
    "content-length",
    "content-type",
    "host",
    "user-agent",
}


def no_certificates() -> ssl.SSLContext:
    """Trusts nobody. For a client that makes no TLS connection, it saves the 20 ms that certificates take."""
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class Transport(httpx2.AsyncClient):
    def __init__(self, endpoint: Endpoint, stall_seconds: float) -> None:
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
        self._timeouts = httpx2.Timeout(stall_seconds, connect=min(stall_seconds, 15)).as_dict()

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        self._set_headers(request.headers)
        request.extensions["timeout"] = self._timeouts
        # A redirect would take the key to an address that the user never named.
        options["follow_redirects"] = False
        response = await super().send(request, **options)
        streamed = "event-stream" in response.headers.get("content-type", "")
        if response.is_success and not streamed and self._endpoint.api == "openai-chat":
            return await _as_stream(response)
        return response

    def _set_headers(self, headers: httpx2.Headers) -> None:
        endpoint = self._endpoint
        # An SDK adds its maker's account ids and custom headers from the environment.
        if not endpoint.api.startswith(endpoint.provider):
            for name in set(headers) - _PLAIN_HEADERS:
                del headers[name]
        name, prefix = _KEY_HEADERS.get(endpoint.api, _BEARER)
        if endpoint.key:
            headers[name] = prefix + endpoint.key
        elif headers.get(name) == prefix + NO_KEY:
            del headers[name]


async def _as_stream(response: httpx2.Response) -> httpx2.Response:
    """Some chat servers ignore `stream` and send the whole completion. It becomes a stream of one chunk."""
    try:
        content = await response.aread()
    finally:
        await response.aclose()
    if content.lstrip().startswith(b"{"):
        completion = json.loads(content)
        for choice in completion.get("choices") or ():
            choice["delta"] = choice.pop("message", None) or {}
            choice["finish_reason"] = choice.get("finish_reason") or "stop"
        content = f"data: {json.dumps(completion)}\n\n".encode()
    headers = {"content-type": "text/event-stream"}
    return httpx2.Response(200, headers=headers, content=content, request=response.request)
