"""Files so large that every clone would pay for them for ever."""

from collections.abc import AsyncIterator

from remit.domain.flags import Flag
from remit.gate.guards.candidate import Candidate

_MEGABYTE = 2**20
LIMIT = 10 * _MEGABYTE


async def huge_files(candidate: Candidate) -> AsyncIterator[Flag]:
    for change in candidate.written:
        before, size = candidate.contents.size(change.old), candidate.contents.size(change.new)
        # A file that the target has at such a size may go on growing, up to twice that.
        if size > LIMIT and (before <= LIMIT or size > 2 * before):
            megabytes = -(-size // _MEGABYTE)
            text = f"{change.path} is {megabytes} MB, over the limit of {LIMIT // _MEGABYTE} MB outside Git LFS"
            yield Flag.about("huge", change.path, text, f"{megabytes} MB")
