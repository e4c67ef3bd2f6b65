"""Recognises failures that the sandbox caused."""

import re

_TAIL = 200_000
_SERVICES = {
    "5432": r"\.s\.PGSQL\.|psycopg|asyncpg|PostgreSQL",
    "3306": r"MySQL server|mysqld?\.sock",
    "6379": r"[Rr]edis",
    "27017": r"[Mm]ongo",
}
_REFUSED = re.compile(
    r"(?i)connection refused|ECONNREFUSED|Connect call failed|Can't connect to|Couldn't connect to"
    r"|(?:\.s\.PGSQL\.\d+|(?:mysqld?|redis[\w-]*)\.sock)\b"
)
_PORT = re.compile(
    r"""(?:localhost|127\.0\.0\.1|::1\]?)["')]{0,2}(?: \([\d.:]+\))?(?::|,? port[ =]|, )(\d{2,5})\b"""
    r"|\.s\.PGSQL\.(\d+)"
)
_OFFLINE = re.compile(
    r"(?i)failure in name resolution|name or service not known|nodename nor servname"
    r"|could(?: not|n't) resolve host|failed to lookup address"
    r"|\bEAI_AGAIN\b|\bENOTFOUND\b|\bENETUNREACH\b|network is unreachable|dial tcp: lookup"
    r"|module lookup disabled|--offline was specified|you're using offline mode"
)
_GENERATED = re.compile(r"No module named '[\w.]+\._{0,2}version_{0,2}'")
_GENERATED_ADVICE = "Checks run on a clean checkout. If git ignores that module, name it under `carry` in remit.toml."


def is_offline(output: str) -> bool:
    return _OFFLINE.search(output[-_TAIL:]) is not None


def hint(output: str) -> str | None:
    """Return advice for the user, if the sandbox seems to have caused the failure."""
    output = output[-_TAIL:]
    if is_offline(output):
        return "Checks run without network. Install dependencies with `prepare` in remit.toml, or pass --allow network."
    refusals = "\n".join(line for line in output.splitlines() if _REFUSED.search(line))
    if not refusals:
        return _GENERATED_ADVICE if _GENERATED.search(output) else None
    named = _PORT.search(refusals)
    usual = (port for port, patterns in _SERVICES.items() if re.search(patterns, output))
    port = (named[1] or named[2]) if named else next(usual, None)
    if port is None and not re.search("(?i)refused", refusals):
        return None
    by_tcp = " Connect to 127.0.0.1: Unix sockets are not forwarded." if "sock" in refusals else ""
    return (
        "The sandbox cannot reach services on this machine unless you name their ports. In config.toml, "
        f"under [repos.NAME], set sandbox = {{ ports = [{port or 'PORT'}] }}, "
        f'and add env = ["DATABASE_URL"] for any variables that the tests need.{by_tcp}'
    )
