"""The addresses of git remotes, which may contain credentials."""

import re

_URL = re.compile(r"(?P<scheme>[a-z][a-z0-9+]*)://(?:(?P<account>.*)@)?(?P<place>[^?#]+)(?P<query>.*)", re.IGNORECASE)
_SCP = re.compile(r"\w[\w.@-]*:(?![:\\]|//).+")


def is_url(text: str) -> bool:
    """As git spells them: `https://host/path` or `user@host:path`."""
    return bool(_URL.fullmatch(text) or _SCP.fullmatch(text))


def checked(url: str) -> str:
    if not url.isprintable() or not (url.startswith("/") or is_url(url)):
        raise ValueError("write it as https://host/path, user@host:path or an absolute path")
    return url


def without_credentials(url: str) -> str:
    """The URL with no user, password or query, which names the repository on every machine."""
    if url.startswith(("/", "file://")):
        return f"file://{url.removeprefix('file://')}".rstrip("/")
    found = _URL.fullmatch(url)
    return (f"{found['scheme']}://{found['place']}" if found else url).rstrip("/")


def holds_secret(url: str) -> bool:
    """Whether it has a password or a query, or over HTTP any account, which is often a token."""
    if url.startswith("file://") or not (found := _URL.fullmatch(url)):
        return False
    account = found["account"] or ""
    return bool(found["query"] or ":" in account or (account and found["scheme"].lower().startswith("http")))


def redacted(text: str, url: str) -> str:
    found = None if url.startswith("file://") else _URL.fullmatch(url)
    if not found:
        return text
    text = text.replace(url, without_credentials(url))
    user, _, password = (found["account"] or "").partition(":")
    # Over HTTP a token often takes the user's place.
    token = user if found["scheme"].lower().startswith("http") and len(user) >= 12 else ""
    for secret in (password, *re.split(r"[@/]", password), token, found["query"]):
        if len(secret) > 2:
            text = text.replace(secret, "***")
    return text


def place(url: str) -> str:
    """The same for a repository's HTTPS and SSH addresses."""
    host_and_path = re.sub(r"^(\w+://)?([^/@]*@)?([^/:]*)(:\d+(?=/))?[:/]*", r"\3/", url.strip())
    return host_and_path.rstrip("/").removesuffix(".git").casefold()
