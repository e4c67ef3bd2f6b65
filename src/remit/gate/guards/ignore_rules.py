"""New files that the target's ignore rules match, and changes to those rules that would expose secrets."""

import os
import posixpath
import re
import tempfile
from collections.abc import AsyncIterator, Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from remit.domain.flags import Flag
from remit.domain.wording import listed
from remit.gate.guards.candidate import Candidate
from remit.gate.guards.names import with_folders
from remit.git import Entry
from remit.git.git_dirs import private_git, write_git_dir
from remit.git.process import nul_joined, nul_split
from remit.projects import is_manifest
from remit.projects.leftovers import SECRET_FILES, may_hold_secrets, stray

_FILE = ".gitignore"
_KEEPS_FOLDER = re.compile(r"(?i)(?:^|/)(?:\.gitignore|\.gitkeep|\.keep|readme(?:\.md|\.txt)?)$")
_MOST_BYTES = 2**20


class _Rule(NamedTuple):
    file: str
    pattern: str


async def ignored_by_target(candidate: Candidate) -> AsyncIterator[Flag]:
    added = [path for path in candidate.added if not _KEEPS_FOLDER.search(path) and not stray(path)]
    if not (ignored := await _ignored(candidate, candidate.old, added)):
        return
    tracked = (await _ignored(candidate, candidate.old, candidate.old)).items()
    usual = {(rule, posixpath.splitext(path)[1]) for path, rule in tracked}
    still_ignored = await _ignored(candidate, candidate.new, ignored)
    for path, rule in ignored.items():
        if (rule, posixpath.splitext(path)[1]) in usual:
            continue
        # An exception to the rule, or a narrower rule, is the right way to add such a file.
        is_kept = rule.pattern.strip("/*") in {line.strip("/*") for line in _lines(candidate, candidate.new, rule.file)}
        if path in still_ignored or may_hold_secrets(path) or not (is_kept or is_manifest(path)):
            yield Flag.about("ignored", path, f"{path} is ignored by `{rule.pattern}` in the target's {rule.file}")


async def exposed_secret_files(candidate: Candidate) -> AsyncIterator[Flag]:
    """Such files are in nobody's commits, but the next `git add .` in any checkout would take them."""
    files = [change.path for change in candidate.changes if posixpath.basename(change.path) == _FILE]
    folders = {"", *with_folders(candidate.new)} if files else set()
    for file in files:
        if (folder := posixpath.dirname(file)) not in folders:
            continue
        patterns = {*_lines(candidate, candidate.old, file)} ^ {*_lines(candidate, candidate.new, file)}
        named = sorted(filter(may_hold_secrets, map(_example, patterns)))
        paths = dict.fromkeys(posixpath.join(folder, name) for name in (*named, *SECRET_FILES))
        before = await _ignored(candidate, candidate.old, [path for path in paths if path not in candidate.new])
        after = await _ignored(candidate, candidate.new, before)
        if exposed := [path for path in before if path not in after]:
            text = f"{file} would stop ignoring files that hold secrets, such as {listed(exposed, 3)}"
            yield Flag.about("exposure", file, text, " ".join(exposed))


def _example(pattern: str) -> str:
    """A path that the pattern matches."""
    names = pattern.removeprefix("!").split("/")
    return "/".join(name.replace("*", "any") for name in names if name not in ("", ".", "..", "**"))


def _content(candidate: Candidate, entry: Entry | None) -> bytes:
    is_readable = entry and entry.is_file and candidate.contents.size(entry) <= _MOST_BYTES
    return candidate.repo.trees.blob(entry) if entry and is_readable else b""


def _lines(candidate: Candidate, entries: Mapping[str, Entry], file: str) -> list[str]:
    lines = os.fsdecode(_content(candidate, entries.get(file))).replace("\0", "").splitlines()
    return [line.strip() for line in lines if not line.startswith("#")]


async def _ignored(candidate: Candidate, entries: Mapping[str, Entry], paths: Collection[str]) -> dict[str, _Rule]:
    """Asks git which rule ignores each path, in a folder that has the tree's rules and nothing else."""
    files = (posixpath.join(folder, _FILE) for folder in {"", *with_folders(map(posixpath.dirname, paths))})
    rules = {file: entries[file] for file in files if file in entries and ".." not in file.split("/")}
    if not (paths and rules):
        return {}
    repo = candidate.repo
    with tempfile.TemporaryDirectory(prefix="remit-") as folder:
        tree, git_dir = Path(folder, "tree"), Path(folder, "git")
        write_git_dir(git_dir, repo.common_dir, repo.config, (), "ref: refs/heads/none")
        for file, entry in rules.items():
            (tree / file).parent.mkdir(parents=True, exist_ok=True)
            (tree / file).write_bytes(_content(candidate, entry))
        # This command refuses literal pathspecs. `./` keeps a name that starts with a colon a name.
        git = private_git(repo.common_dir, tree, git_dir).with_env(GIT_LITERAL_PATHSPECS="0")
        command = ("-c", f"core.excludesFile={os.devnull}", "check-ignore", "--no-index", "-v", "-z", "--stdin")
        done = await git.attempt(*command, input=nul_joined(f"./{path}" for path in paths))
    items = nul_split(done.stdout)
    matches = zip(items[::4], items[2::4], items[3::4], strict=True)
    return {path[2:]: _Rule(file, pattern) for file, pattern, path in matches if not pattern.startswith("!")}
