"""A host that a sandbox may reach, as the settings name it."""

import re

_HOST = re.compile(r"([a-z0-9_][a-z0-9_.-]*|\[[0-9a-f:]+\])(?::([0-9]{1,5}))?")


def host_and_port(text: str) -> tuple[str, int]:
    found = _HOST.fullmatch(text.lower())
    if not found or not 0 < int(found[2] or 443) < 2**16:
        raise ValueError('write a name or name:port, such as "api.example.com" or "127.0.0.1:8000"')
    return found[1].strip("[]").removesuffix("."), int(found[2] or 443)
