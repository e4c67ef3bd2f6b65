"""Keeps a server's credentials, address and command line out of the replies to the sandbox."""

import base64
import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus, unquote

from remit.settings.user import McpServer
from remit.workspace.mcp.messages import Binary, Reply

_REDACTED = b"[redacted]"
# Replacing a value such as "1" or "debug" would only garble results.
_MIN_LENGTH = 8
_SECRET_NAME = r"(?i:key|token|secret|pass|pwd|auth|credential)"


class Redactor:
    def __init__(self, server: McpServer) -> None:
        command = server.command or []
        command_lines = [" ".join(command), shlex.join(command)] if len(command) > 1 else []
        secrets = [*_credentials(server), server.url or "", *command_lines]
        self._result_secrets = _encoded_forms(secrets)
        # A result may need these, as a link to the server's site or a path in the folder that it serves.
        host = re.search(r"://(?:[^/]*@)?(([^/?#]*?)(?::\d+)?)(?:[/?#]|$)", server.url or "")
        words = [word for word in command if len(word) >= _MIN_LENGTH]
        self._error_secrets = _encoded_forms([*secrets, *words, *(host.groups() if host else ())])

    def reply(self, reply: Reply) -> Reply:
        secrets = self._result_secrets if reply.ok else self._error_secrets
        parts: list[str | Binary] = [
            _redact_text(part, secrets)
            if isinstance(part, str)
            else Binary(_redact_bytes(part.data, secrets), _redact_text(part.media_type, secrets))
            for part in reply.parts
        ]
        return Reply(parts, reply.ok)

    def text(self, text: str) -> str:
        return _redact_text(text, self._result_secrets)


def _credentials(server: McpServer) -> Iterator[str]:
    if server.token_env:
        yield os.environ.get(server.token_env, "").strip()
    values = {name: os.environ.get(name, "").strip() for name in server.env}
    for name, value in values.items():
        if len(value) >= (4 if re.search(_SECRET_NAME, name) else _MIN_LENGTH):
            yield value
    words = server.command or []
    # --api-key VALUE, TOKEN=VALUE, "Authorization: Bearer VALUE"
    named = rf"(?:\0-[\w-]*{_SECRET_NAME}[\w-]*\0|{_SECRET_NAME}[\w-]*[=:] *(?:Bearer +|Basic +)?)([^\0&-][^\0&]{{3,}})"
    yield from re.findall(named, "\0" + "\0".join(words))
    for text in (server.url or "", *words, *values.values()):
        for password in re.findall(r"://[^/:@\s]*:([^/\s]{4,})@", text):
            yield from (password, unquote(password))
    # Hosted servers also take their key in the query, or as a long segment of the path.
    for found in re.findall(r"=([^&#]{8,})|/([\w%=-]{20,})(?=[/?#]|$)", server.url or ""):
        yield from ("".join(found), unquote("".join(found)))


def _encoded_forms(secrets: Iterable[str]) -> list[bytes]:
    """Each secret in the encodings that a server may echo it in. Longest first, because one may contain another."""
    found: set[bytes] = set()
    for secret in filter(None, secrets):
        raw = os.fsencode(secret)
        escaped = [json.dumps(secret, ensure_ascii=ascii)[1:-1] for ascii in (True, False)]
        found |= {raw, base64.b64encode(raw).rstrip(b"=")}
        found |= set(map(os.fsencode, (*escaped, quote(raw), quote(raw, safe=""), quote_plus(raw))))
    return sorted(found, key=len, reverse=True)


def _redact_bytes(data: bytes, secrets: list[bytes]) -> bytes:
    for secret in secrets:
        data = data.replace(secret, _REDACTED)
    return data


def _redact_text(text: str, secrets: list[bytes]) -> str:
    return _redact_bytes(text.encode(errors="replace"), secrets).decode(errors="replace")
