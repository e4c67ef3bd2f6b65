"""Detects changes that affect the host's git: what it runs, what it encrypts, and where it fetches from."""

import os
import posixpath
import re

from remit.git import attributes, lfs, submodules
from remit.git.filters import Filter
from remit.git.repository import Repository
from remit.git.trees import Change, Entry

_LINE = re.compile(rb'[ \t\r]*("(?:\\.|[^"\\])*"|[^ \t\r#][^ \t\r]*)(.*)')
_VALID = re.compile(rb"[-!]?(?!builtin_)[\w.][\w.-]*(=.*)?")
_MAX_LINE_BYTES, _MAX_FILE_BYTES = 2047, 100 * 2**20


async def git_policy_change(repo: Repository, base: str, change: Change) -> str | None:
    """Describes what the change to `base` affects, if it needs `edit_policy`. Otherwise returns None."""
    path = change.path.casefold()
    if path == lfs.SETTINGS_FILE:
        return "Git LFS's settings"
    if path == submodules.FILE and await _changes_address(repo, change):
        return "a submodule's address"
    if posixpath.basename(path) == attributes.FILE and await _changes_filter(repo, base, change):
        return "a filter attribute"
    names = {key[len("filter.") :].rpartition(".")[0] for key in repo.config if key.startswith("filter.")}
    for name in names - {"lfs"}:
        # The user's git runs it outside the sandbox, as soon as the checkout follows.
        files = (word for word in Filter(name, repo.config).words if "/" in word or "." in word)
        if any(f"/{os.path.normpath(word).casefold()}".endswith(f"/{path}") for word in files):
            return f"a script of git's {name} filter"
    return None


async def _changes_address(repo: Repository, change: Change) -> bool:
    """Adding a submodule gives it an address. Removing one does not."""
    old, new = [await submodules.read_settings(repo, entry) for entry in (change.old, change.new)]
    keys = {key for key, _ in new if key.endswith((".url", ".path"))}
    return any([item for item in old if item[0] == key] != [item for item in new if item[0] == key] for key in keys)


async def _changes_filter(repo: Repository, base: str, change: Change) -> bool:
    old, new = _text(repo, change.old), _text(repo, change.new)
    shared = (attributes.user_attributes(repo), (await repo.trees.list(base)).read(attributes.FILE) or b"")
    lines = [line for text in (*shared, old, new) for line in _lines(text)]
    unquoted = [(pattern.strip(b'"'), set(map(_name, settings))) for pattern, settings, _ in lines]
    macros = [(pattern.removeprefix(b"[attr]"), used) for pattern, used in unquoted if pattern.startswith(b"[attr]")]
    names = {b"filter"}  # And then every macro that sets it, directly or through another.
    while more := {macro for macro, used in macros if names & used} - names:
        names |= more

    def rules(text: bytes) -> list[tuple[bytes, list[bytes], bool]]:
        found = [(pattern, [attr for attr in attrs if _name(attr) in names], ok) for pattern, attrs, ok in _lines(text)]
        # Defining a macro again, with no filter in it, takes the filter away.
        return [rule for rule in found if rule[1] or rule[0].strip(b'"').removeprefix(b"[attr]") in names]

    return rules(old) != rules(new) or (b"\0" in new and bool(rules(new)))


def _text(repo: Repository, entry: Entry | None) -> bytes:
    text = repo.trees.blob(entry) if entry and entry.is_file else b""
    return text if len(text) < _MAX_FILE_BYTES else b""


def _lines(text: bytes) -> list[tuple[bytes, list[bytes], bool]]:
    """Each line's pattern and attributes, and whether git accepts it: one bad name voids the whole line."""
    lines = []
    for line in text.removeprefix(b"\xef\xbb\xbf").split(b"\n"):
        if found := _LINE.fullmatch(line):
            settings = re.findall(rb"[^ \t\r]+", found[2])
            lines.append((found[1], settings, len(line) < _MAX_LINE_BYTES and all(map(_VALID.fullmatch, settings))))
    return lines


def _name(setting: bytes) -> bytes:
    return setting.lstrip(b"-!").partition(b"=")[0]
