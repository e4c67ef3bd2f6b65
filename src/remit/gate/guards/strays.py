"""Backups, leftovers, caches and local settings, unless the target tracks files of their kind."""

from collections.abc import AsyncIterator

from remit.domain.flags import Flag
from remit.gate.guards.candidate import Candidate
from remit.projects.leftovers import stray


async def stray_files(candidate: Candidate) -> AsyncIterator[Flag]:
    if strays := dict.fromkeys(filter(None, map(stray, candidate.added))):
        tracked = {found.kind for found in map(stray, candidate.old) if found}
        for found in strays:
            if found.kind not in tracked:
                yield Flag.about("stray", found.path, f"{found.path} is {found.what}")
