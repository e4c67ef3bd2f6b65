"""Symbolic links that dangle, loop, or lead out of the repository or into `.git`, followed as a checkout would."""

import hashlib
import os
from collections.abc import AsyncIterator, Mapping
from typing import NamedTuple

from remit.domain.flags import Flag
from remit.gate.contents import Contents
from remit.gate.guards.candidate import Candidate
from remit.gate.guards.names import with_folders
from remit.git import Change, Entry

_MOST_HOPS = 40  # Linux gives up here too.
_LONGEST = 4096
_NO_SUCH_NAME = "\0"


class _Fault(NamedTuple):
    what: str
    where: str = ""


async def broken_links(candidate: Candidate) -> AsyncIterator[Flag]:
    new = {path: entry for path, entry in candidate.new.items() if entry.is_link}
    if not new:
        return
    old = {path: entry for path, entry in candidate.old.items() if entry.is_link}
    destinations = await _destinations(candidate, {*old.values(), *new.values()})
    before, after = _faults(candidate.old, destinations), _faults(candidate.new, destinations)
    moved = {(old[path], fault.what) for path, fault in before.items() if path not in candidate.new}
    for path, fault in after.items():
        if fault == before.get(path) or (fault.what == "dangles" and (new[path], fault.what) in moved):
            continue
        now = "now " * (old.get(path) == new[path])
        text = f"the link {path}, to {destinations[new[path]][:200]}, {now}{fault.what}"
        yield Flag.about("link", path, text, hashlib.sha256(ascii(fault).encode()).hexdigest()[:12])


async def _destinations(candidate: Candidate, links: set[Entry]) -> dict[Entry, str]:
    contents = await Contents.of(candidate.repo, (Change("", None, link) for link in links))
    readable = {link.id: link for link in links if contents.size(link) <= _LONGEST}
    found = {id: os.fsdecode(blob) async for id, blob in contents.blobs(readable)}
    return {link: found.get(link.id, "") for link in links}


def _faults(entries: Mapping[str, Entry], destinations: Mapping[Entry, str]) -> dict[str, _Fault]:
    existing = with_folders(entries)
    links = (path for path, entry in entries.items() if entry.is_link)
    return {path: fault for path in links if (fault := _follow(path, entries, existing, destinations))}


def _follow(
    link: str, entries: Mapping[str, Entry], existing: set[str], destinations: Mapping[Entry, str]
) -> _Fault | None:
    here: list[str] = []
    ahead, hops, fault = link.split("/")[::-1], 0, None
    while ahead:
        name = ahead.pop()
        if name.casefold() == ".git":
            return _Fault("leads into .git", "/".join(ahead[::-1]))
        if name == ".." and not here:
            return _Fault("leads out of the repository", "/".join(["..", *ahead[::-1]]))
        if name in ("", ".", ".."):
            here = here[:-1] if name == ".." else here
            continue
        path = "/".join([*here, name])
        entry = entries.get(path)
        if entry and entry.is_link:
            if (hops := hops + 1) > _MOST_HOPS:
                return _Fault("loops")
            destination = destinations[entry]
            if destination.startswith("/"):
                return _Fault("leads out of the repository", "/".join([destination, *ahead[::-1]]))
            ahead += destination.split("/")[::-1] if destination else [_NO_SUCH_NAME]
            continue
        # The walk goes on past a missing name: once something makes it, the rest may lead out.
        if (path not in existing and not _in_submodule(here, entries)) or (entry and entry.is_file and ahead):
            fault = fault or _Fault("dangles", path)
        here.append(name)
    return fault


def _in_submodule(folders: list[str], entries: Mapping[str, Entry]) -> bool:
    above = (entries.get("/".join(folders[:depth])) for depth in range(1, min(len(folders), 50) + 1))
    return any(entry and entry.is_submodule for entry in above)
