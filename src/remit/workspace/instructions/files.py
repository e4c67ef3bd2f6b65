"""A repository's instruction files: which there are, where each applies, and what each imports."""

import posixpath
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from remit.domain.errors import RemitError
from remit.domain.scope import clean_glob, covers
from remit.domain.wording import printable
from remit.git import Tree
from remit.settings.front_matter import MAX_BYTES, MarkdownFile
from remit.settings.text import detect_codec
from remit.workspace.instructions.imports import imports_in
from remit.workspace.instructions.tracked import TrackedFiles

MAX_HOPS, MAX_IMPORTS = 5, 50

_OVERRIDE = "AGENTS.override.md"
_SHARED = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")
_FALLBACKS = ("GEMINI.md", ".github/copilot-instructions.md")
"""These mostly repeat the others, so they count only in a folder that has none of those."""
_PERSONAL = ("AGENTS.local.md", "CLAUDE.local.md")
_NAME = re.compile(
    r"(?:(.*?)/)??(?:(?:AGENTS|CLAUDE)(?:\.override|\.local)?\.md|GEMINI\.md|\.claude(?:/.*)?)", re.DOTALL
)
_PROSE = re.compile(r"(?i)[^.]*|.*\.(md|mdx|mdc|markdown|txt)")
_MEANT_AS_FILE = re.compile(r"(?i)(~|\.\.?)/.*|.*\.(md|mdx|mdc|markdown|txt|rst)")
_MAX_GLOBS = 200


@dataclass(frozen=True)
class InstructionFile:
    path: str
    text: str
    globs: tuple[str, ...]
    """Where it applies. Empty means everywhere."""
    imported_by: str = ""
    is_local: bool = False


class Instructions:
    def __init__(self, target: Tree, local: Mapping[str, Path] | None = None) -> None:
        self.tracked = TrackedFiles(target)
        self._local = local or {}
        self.problems: list[str] = []
        self.sources: set[str] = set()
        """The real paths of the instruction files themselves."""
        self.imported: set[str] = set()
        """The real paths that they import, even where no file is yet."""
        paths = (path for path in (*target.paths, *self._local) if path.endswith(".md") or ".claude" in path)
        folders = {"", *(found[1] or "" for path in paths if (found := _NAME.fullmatch(path)))}
        self.files = [file for folder in sorted(folders) for file in self._in_folder(folder)]
        """Outer folders come first, and each file is followed by its imports."""

    @cached_property
    def general(self) -> list[InstructionFile]:
        return _distinct(file for file in self.files if not file.globs)

    @cached_property
    def scoped(self) -> list[InstructionFile]:
        general = {file.path for file in self.general}
        return _distinct(file for file in self.files if file.globs and file.path not in general)

    def applying_to(self, paths: Iterable[str]) -> list[InstructionFile]:
        """Returns the scoped files that apply to any of these files or folders."""
        paths, scoped = list(paths), self.scoped
        scopes = {file.globs for file in scoped}
        reached = {globs for globs in scopes if any(covers(globs, path) for path in paths)}
        return [file for file in scoped if file.globs in reached]

    def _in_folder(self, folder: str) -> Iterator[InstructionFile]:
        globs = (folder,) if folder else ()

        def read(*names: str) -> list[InstructionFile]:
            return [file for name in names if (file := self._source(posixpath.join(folder, name), globs))]

        agents, others, override, fallbacks = read(_SHARED[0]), read(*_SHARED[1:]), read(_OVERRIDE), read(*_FALLBACKS)
        shared = [*([] if override else agents), *others] if agents or others else fallbacks[:1]
        used = [*shared, *self._rules(folder), *override, *read(*_PERSONAL)]
        for file in dict.fromkeys((*used, *agents, *fallbacks)):
            imported = list(self._imports(file))  # Even an unused file steers other agents, and other users' runs.
            yield from (file, *imported) if file in used else ()

    def _source(self, path: str, globs: tuple[str, ...]) -> InstructionFile | None:
        if local := self._local.get(path):
            try:
                with local.open("rb") as file:
                    text = self._text(path, file.read(MAX_BYTES + 1))
            except OSError as error:
                self._complain(f"{path} cannot be read: {error.strerror}")
                return None
            return InstructionFile(path, text, globs, is_local=True) if text else None
        real = self.tracked.resolve(path)
        if real and real != path:
            self.sources.add(real)
        if not (real and self.tracked.is_file(real)):
            if path in self.tracked.tree.paths:
                self._complain(f"{path} is not read: it is a link to no tracked file")
            return None
        text = self._text(real, self.tracked.tree.read(real) or b"")
        return InstructionFile(real, text, globs) if text else None

    def _rules(self, folder: str) -> Iterator[InstructionFile]:
        """Claude Code's rules, which `paths` in their front matter may limit."""
        rules = posixpath.join(folder, ".claude/rules")
        for name, _ in self.tracked.walk(rules):
            if name.endswith(".md") and (file := self._source(f"{rules}/{name}", ())):
                try:
                    globs, text = _rule(file)
                except (RemitError, ValueError) as error:
                    self._complain(f"{file.path} applies to every file, as its `paths` cannot be read. {error}")
                    globs, text = [], file.text
                limited = tuple(posixpath.join(folder, glob) for glob in globs)
                yield InstructionFile(file.path, text, limited or ((folder,) if folder else ()))

    def _imports(self, source: InstructionFile) -> Iterator[InstructionFile]:
        seen, queue = {source.path}, deque([(source, 1)])
        while queue:
            file, hop = queue.popleft()
            for written in imports_in(file.text) if _PROSE.fullmatch(posixpath.basename(file.path)) else ():
                is_outside = written.startswith("~")
                path = (
                    None if is_outside else self.tracked.resolve(posixpath.join(posixpath.dirname(file.path), written))
                )
                if path in seen:
                    continue
                if path and not self.tracked.below(path):
                    self.imported.add(path)
                if not (path and self.tracked.is_file(path)):
                    if _MEANT_AS_FILE.fullmatch(written):
                        self._complain(f"{file.path}: @{written} is not read, as only tracked files can be imported")
                elif hop > MAX_HOPS or len(seen) > MAX_IMPORTS:
                    limit = f"{MAX_HOPS} deep" if hop > MAX_HOPS else f"at {MAX_IMPORTS} files"
                    self._complain(f"{file.path}: @{written} is not read, as imports stop {limit}")
                else:
                    seen.add(path)
                    text = self._text(path, self.tracked.tree.read(path) or b"")
                    queue.append((InstructionFile(path, text, source.globs, imported_by=file.path), hop + 1))
                    yield queue[-1][0]

    def _text(self, path: str, data: bytes) -> str:
        if len(data) > MAX_BYTES:
            self._complain(f"{path}: only the first {MAX_BYTES // 1024} kB are read")
        data = data[:MAX_BYTES]
        is_plain = data.isascii() and b"\0" not in data
        text = data.decode((not is_plain and detect_codec(data)) or "utf_8", "replace")
        if "\0" in text:
            self._complain(f"{path} is not read: it is binary, or UTF-16 with no byte-order mark. Save it as UTF-8")
            return ""
        return printable(re.sub(r"\r\n?", "\n", text)).lstrip("\ufeff").strip()

    def _complain(self, problem: str) -> None:
        if (problem := printable(problem)) not in self.problems:
            self.problems.append(problem)


def _rule(file: InstructionFile) -> tuple[list[str], str]:
    if not file.text.startswith("---"):
        return [], file.text
    document = MarkdownFile(file.path, "", file.text.encode).parse({"paths": "list"}, lenient=True)
    written = (glob for item in document.texts("paths") for glob in re.findall(r"(?:\{[^{}]*\}|[^,])+", item))
    return [clean_glob(glob.strip(" \"'").lstrip("/")) for item in written for glob in _expanded(item)], document.body


def _expanded(glob: str) -> list[str]:
    """Turns `*.{ts,tsx}` into `*.ts` and `*.tsx`."""
    globs = [""]
    for index, part in enumerate(re.split(r"\{([^{}]*)\}", glob)):
        globs = [start + choice for start in globs for choice in (part.split(",") if index % 2 else [part])]
        if len(globs) > _MAX_GLOBS:
            raise ValueError(f"A glob stands for over {_MAX_GLOBS} others")
    return globs


def _distinct(files: Iterable[InstructionFile]) -> list[InstructionFile]:
    """Leaves out empty files, and copies of an earlier one."""
    first: dict[tuple[str, tuple[str, ...]], InstructionFile] = {}
    for file in files:
        first.setdefault((file.text, file.globs), file)
    return [file for file in first.values() if file.text]
