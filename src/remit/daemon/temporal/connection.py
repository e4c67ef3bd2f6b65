"""Connects to the Temporal server."""

import asyncio
import os
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from remit.domain.errors import RemitError
from remit.domain.wording import headline, to_install
from remit.settings.user import Temporal

if TYPE_CHECKING:
    from temporalio.client import Client
    from temporalio.runtime import Runtime
    from temporalio.service import TLSConfig

RPC_TIMEOUT = timedelta(seconds=10)


def require_library() -> None:
    try:
        import temporalio  # noqa: F401
    except ImportError:
        raise RemitError(f"[temporal] is set, and its library is not installed.\n{to_install('temporal')}") from None


async def connect(settings: Temporal) -> "Client":
    """Returns a client, after checking that the server answers and has the namespace."""
    require_library()
    from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
    from temporalio.client import Client
    from temporalio.service import RPCError

    key = os.environ.get(settings.api_key_env, "").strip() if settings.api_key_env else None
    if key is not None and not (key and key.isascii() and key.isprintable()):
        raise RemitError(f"{settings.api_key_env} holds no key.\nSet it, or take out `temporal.api_key_env`.")
    tls = _tls(settings)
    try:
        async with asyncio.timeout(RPC_TIMEOUT.total_seconds()):
            client = await Client.connect(
                settings.address, namespace=settings.namespace, api_key=key, tls=tls, runtime=_quiet_runtime()
            )
            await client.workflow_service.describe_namespace(DescribeNamespaceRequest(namespace=settings.namespace))
    except (RuntimeError, ValueError, RPCError, TimeoutError) as error:
        raise unreachable(settings, error) from None
    return client


def unreachable(settings: Temporal, error: BaseException) -> RemitError:
    message = str(error) or "no answer"
    cause = "the connection was refused" if "refused" in message.lower() else headline(message, 300).rstrip(".")
    return RemitError(
        f"Temporal at {settings.address} cannot be used: {cause}.\n"
        "Start it, or fix [temporal] in config.toml. Without that table, tickets run in this process."
    )


def _tls(settings: Temporal) -> "TLSConfig | bool":
    from temporalio.service import TLSConfig

    files = (settings.ca_file, settings.cert_file, settings.key_file)
    if not any(files):
        return bool(settings.api_key_env) if settings.tls is None else settings.tls
    authority, certificate, key = map(_read, files)
    return TLSConfig(server_root_ca_cert=authority, client_cert=certificate, client_private_key=key)


def _read(file: Path | None) -> bytes | None:
    try:
        return file.read_bytes() if file else None
    except OSError as error:
        raise RemitError(f"cannot read {file}: {error.strerror}.\nFix its path under [temporal].") from None


@cache
def _quiet_runtime() -> "Runtime":
    """The default one writes each failed call to the terminal."""
    from temporalio.runtime import Runtime, TelemetryConfig

    return Runtime(telemetry=TelemetryConfig(logging=None))
