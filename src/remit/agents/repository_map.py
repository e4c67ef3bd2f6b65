"""A map of a repository in a given number of tokens: every file if they fit, else the folders that matter most."""

import heapq
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import groupby

from remit.agents.tokens import tokens_in
from remit.domain.wording import visible

_SIDE_FOLDER = re.compile(
    r"(?i)\..*|_*(tests?|specs?|testdata|fixtures|snapshots|docs?|examples?|assets|static|images|locales?|migrations)_*"
)
_FOREIGN_FOLDER = re.compile(r"(?i)_?vendor(ed)?|third[-_]?party|node_modules|dist|generated")
_ENTRY_FILE = re.compile(
    r"(?i)(readme|contributing|main|index|lib|app|setup)\.\w+|makefile|package\.json|pom\.xml|go\.mod|gemfile"
    r"|composer\.json|cmakelists\.txt|.*\.(toml|gradle|gradle\.kts)"
)
_WORD = re.compile(r"\w[\w-]{2,}")
_MAX_NAME_CHARS = 80


@dataclass
class _Folder:
    path: str
    files: list[str] = field(default_factory=list)
    folders: dict[str, "_Folder"] = field(default_factory=dict)
    size: int = 0
    relevance: float = 0
    """That of its most relevant name, at any depth."""


def repository_map(paths: Collection[str], tokens: int, about: str = "") -> str:
    """One line for each folder that is opened. Names that occur in `about` come first, the rarer the sooner."""
    root = _tree(paths)
    if len(paths) < tokens:
        whole = "\n".join(_line(folder, folder.files, []) for folder in _joined([f for f in _walk(root) if f.files]))
        if tokens_in(whole) <= tokens:
            return whole
    relevance = _relevance(root, about)
    lines: dict[str, str] = {}
    queue = [(0.0, 0.0, "", root)]
    while queue and tokens > 10:
        _, weight, _, folder = heapq.heappop(queue)
        line, shown = _summary(folder, relevance, tokens // 3 if folder is root else min(tokens, 90))
        if tokens_in(line) < tokens:
            tokens -= tokens_in(line) + 1
            lines[folder.path] = line
            for child in shown:
                share = (-weight or 1) * child.size / folder.size * _interest(child.path[len(folder.path) :])
                heapq.heappush(queue, (-child.relevance, -share, child.path, child))
    return "\n".join(line for _, line in sorted(lines.items()))


def _tree(paths: Collection[str]) -> _Folder:
    root = _Folder("")
    for path in sorted(paths):
        *names, file = path.split("/")
        folder = root
        for name in names:
            folder.size += 1
            if name not in folder.folders:
                folder.folders[name] = _Folder(f"{folder.path}{name}/")
            folder = folder.folders[name]
        folder.size += 1
        folder.files.append(file)
    return root


def _walk(root: _Folder) -> Iterator[_Folder]:
    stack = [root]
    while stack:
        yield (folder := stack.pop())
        stack += reversed(folder.folders.values())


def _joined(folders: list[_Folder]) -> Iterator[_Folder]:
    """Neighbours that differ in one name and hold the same files, as translations do, become `a/{b,c}/d/`."""
    for files, run in groupby(folders, lambda folder: folder.files):
        alike = list(run)
        parts = [folder.path.split("/") for folder in alike]
        names = [list(dict.fromkeys(column)) for column in zip(*parts, strict=False)]
        if len(alike) > 3 and len(set(map(len, parts))) == 1 and sum(len(each) > 1 for each in names) == 1:
            yield _Folder("/".join(f"{{{','.join(each)}}}" if each[1:] else each[0] for each in names), files)
        else:
            yield from alike


def _relevance(root: _Folder, about: str) -> dict[str, float]:
    """Returns the relevance of each word that names a file or a folder, and sets that of each folder."""
    words, folders = set(_WORD.findall(about.casefold())), list(_walk(root))
    named = [[stem for name in (*f.files, *f.folders) if (stem := _stem(name)) in words] for f in folders]
    counts = Counter(stem for stems in named for stem in stems)
    relevance = {word: 1 / count for word, count in counts.items() if count <= 5}  # A common name points nowhere.
    for folder, stems in zip(reversed(folders), reversed(named), strict=True):
        own = [*stems, _stem(posixpath.basename(folder.path[:-1]))]
        below = (child.relevance for child in folder.folders.values())
        folder.relevance = max([*(relevance.get(stem, 0) for stem in own), *below])
    return relevance


def _stem(name: str) -> str:
    return name.partition(".")[0].casefold()


def _interest(path: str) -> float:
    name = path.partition("/")[0]
    return 0.01 if _FOREIGN_FOLDER.fullmatch(name) else 0.2 if _SIDE_FOLDER.fullmatch(name) else 1


def _summary(folder: _Folder, relevance: dict[str, float], tokens: int) -> tuple[str, list[_Folder]]:
    """Returns as many of the folder's names as fit, and the subfolders among them."""
    folders = sorted(map(_skip_chain, folder.folders.values()), key=lambda child: (-child.relevance, -child.size))
    files = sorted(
        folder.files, key=lambda name: (-relevance.get(_stem(name), 0), not _ENTRY_FILE.fullmatch(name), name[0] == ".")
    )
    most = 40
    while True:
        shown = folders[:most]
        line = _line(folder, sorted(files[: max(1, most - len(shown) // 2)]), sorted(shown, key=lambda f: f.path), True)
        if tokens_in(line) <= tokens or most == 1:
            return line, shown
        most = most * 3 // 4


def _skip_chain(folder: _Folder) -> _Folder:
    """A folder that holds only another, as in src/main/java, is shown as one name with it."""
    while not folder.files and len(folder.folders) == 1:
        [folder] = folder.folders.values()
    return folder


def _line(folder: _Folder, files: list[str], folders: list[_Folder], count_rest: bool = False) -> str:
    names = [*(f"{_shown(child.path[len(folder.path) :])} ({child.size})" for child in folders), *map(_shown, files)]
    if count_rest and (more := len(folder.folders) - len(folders)):
        names.append(f"+{more} folders")
    if count_rest and (rest := set(folder.files).difference(files)):
        kinds = Counter(posixpath.splitext(name)[1] for name in sorted(rest))
        [(kind, count)] = kinds.most_common(1)
        names.append(f"+{len(rest)} {_shown(kind) if kind and count == len(rest) else 'files'}")
    return f"{visible(folder.path) or './'}: {', '.join(names)}"


def _shown(name: str) -> str:
    return visible(name if len(name) <= _MAX_NAME_CHARS else f"{name[:_MAX_NAME_CHARS]}…")
