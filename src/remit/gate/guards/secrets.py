"""Keys, tokens and passwords that the change adds. No comment, setting, name or attribute exempts a file."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Mapping
from typing import NamedTuple

from remit.domain.flags import Flag
from remit.domain.secrets import Secret, find_secrets
from remit.gate.guards.candidate import Candidate
from remit.git import Entry

_THREAD_ABOVE = 100_000


class _Found(NamedTuple):
    path: str
    line: int
    secret: Secret

    @property
    def fingerprint(self) -> str:
        """The same however a key's lines are wrapped."""
        return hashlib.sha256("".join(self.secret.parts).replace("+", "").encode()).hexdigest()[:12]


async def added_secrets(candidate: Candidate) -> AsyncIterator[Flag]:
    found = await _search(candidate, {change.path: change.new for change in candidate.written})
    if not found:
        return
    before = await _search(candidate, {change.path: change.old for change in candidate.changes})
    known = {each.fingerprint for each in before}
    found = [each for each in found if each.fingerprint not in known]
    in_target = await _in_target(candidate, {part for each in found for part in each.secret.parts})
    for each in found:
        if not in_target.issuperset(each.secret.parts):
            text = f"{each.path}:{each.line} holds what looks like {each.secret.name}"
            yield Flag.about("secret", each.path, text, each.fingerprint)


async def _search(candidate: Candidate, files: Mapping[str, Entry | None]) -> list[_Found]:
    found = []
    async for path, text, line in candidate.contents.read(files):
        at = 0
        for secret in await asyncio.to_thread(find_secrets, text) if len(text) > _THREAD_ABOVE else find_secrets(text):
            start = secret.spans[0][0]
            line, at = line + text.count("\n", at, start), start
            found.append(_Found(path, line, secret))
    return found


async def _in_target(candidate: Candidate, parts: set[str]) -> set[str]:
    """Which of these any of the target's files holds. They go through standard input, which `ps` does not show."""
    if not parts:
        return set()
    options = ("--no-color", "--no-line-number", "--no-column", "--no-textconv", "--text", "-F", "-o", "-h", "-f", "-")
    patterns = "\n".join(sorted(parts)).encode()
    done = await candidate.repo.git.attempt("grep", *options, candidate.base, "--", input=patterns)
    return set(done.stdout.decode(errors="replace").split("\n"))
