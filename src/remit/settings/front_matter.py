"""Markdown files that start with YAML between two `---` lines.

People write these by hand and seldom quote: `description: Use when: PR #12 is ready` is common. So unquoted
text is put in quotes before PyYAML reads it.
"""

import difflib
import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from remit.domain.errors import RemitError
from remit.domain.wording import printable
from remit.settings.text import decode

MAX_BYTES = 256 * 1024

Keys = Mapping[str, Literal["text", "list", "yaml"]]
"""The keys to read, and what each holds. A "yaml" value is strict YAML: nothing in it is quoted for the writer."""

_KEY = r"""["']?([A-Za-z][A-Za-z0-9_-]*)["']?[ \t]*[:：]"""
_BULLET = r"(?:[-*+•]|\d+[.)])(?!\S)"
_QUOTED = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+')"""
# Text such as `"Fast" mode` or `[WIP] Review` only starts like YAML.
_YAML_VALUE = rf"""\s*+(?!(?:{_QUOTED}|\[(?:{_QUOTED}|[^\[\]])*+\])\s*[^\s#])(?:["'\[{{]|[|>][-+\d]*\s*(?:#|$))"""


@dataclass(frozen=True)
class Document:
    source: str
    body: str
    values: dict[str, Any] = field(default_factory=dict)
    """Strings, lists and dictionaries. A key with nothing after it is left out."""
    lines: dict[str, int] = field(default_factory=dict)
    """The line of every key, known or not."""

    def text(self, key: str) -> str:
        """The key's text on one line, or "" if it is absent."""
        return self._one_line(key, self.values.get(key, ""))

    def texts(self, key: str) -> list[str]:
        """The items of a list. A single text counts as a list of one."""
        value = self.values.get(key, [])
        return [text for item in (value if isinstance(value, list) else [value]) if (text := self._one_line(key, item))]

    def location(self, key: str) -> str:
        return f"{self.source}, line {self.lines.get(key, 1)}"

    def _one_line(self, key: str, value: object) -> str:
        if not isinstance(value, str):
            raise RemitError(f"{self.location(key)}: {key} has a list or table in place of text.\nPut it in quotes.")
        return " ".join(printable(value).split())


@dataclass(frozen=True)
class MarkdownFile:
    source: str
    """The file's name in messages."""
    stem: str
    read: Callable[[], bytes | None]

    def parse(self, keys: Keys, *, lenient: bool = False) -> Document:
        """Reads `keys`, in any case. `lenient` is for another tool's files, whose keys and indentation differ."""
        before, *parts = re.split(r"(?m)^-{3,}[^\S\n]*$", self._text(), maxsplit=2)
        if before.strip() or not parts:
            raise RemitError(
                f"{self.source}, line 1: the file has no front matter.\n"
                "Start it with a line of ---, then lines such as `description: …`, then another line of ---."
            )
        offset = before.count("\n")
        if len(parts) < 2:
            raise RemitError(f"{self.source}, line {offset + 1}: the front matter never ends.\nClose it with ---.")
        document = Document(self.source, printable(parts[1]).strip())
        for line, name, value in _load_yaml("\n" * offset + _quote_values(parts[0], keys, lenient), self.source):
            key = _known_key(name, keys) or printable(name[:80])
            # A mistyped key must not be ignored: a persona without `tools` gets every tool.
            if key not in keys and not lenient and (meant := _known_key(name, keys, cutoff=0.8)):
                raise RemitError(f"{self.source}, line {line}: {key} is not a key.\nDid you mean {meant}?")
            if key in keys and key in document.lines:
                raise RemitError(f"{self.source}, line {line}: {key} is already set further up.\nKeep one of the two.")
            document.lines[key] = line
            if value is not None:
                document.values[key] = value
        return document

    def _text(self) -> str:
        try:
            data = self.read() or b""
        except OSError as error:
            raise RemitError(f"{self.source}: cannot read it: {error.strerror}.\nFix it, or remove it.") from None
        if len(data) > MAX_BYTES:
            raise RemitError(f"{self.source}: the file is over {MAX_BYTES // 1024} kB.\nShorten it.")
        return re.sub(r"\r\n?", "\n", decode(data, self.source))


def files_in_tree(
    paths: Iterable[str], read: Callable[[str], bytes | None], folder: str, *, deep: bool = False
) -> list[MarkdownFile]:
    """The Markdown files in one folder of a git tree."""
    return [
        MarkdownFile(printable(path), printable(PurePosixPath(path).stem), partial(read, path))
        for path in sorted(path for path in paths if path.startswith(f"{folder}/"))
        if _is_wanted(PurePosixPath(path).relative_to(folder), deep)
    ]


def files_in_folder(folder: Path, *, deep: bool = False) -> list[MarkdownFile]:
    """The Markdown files in a folder on disk, which need not exist."""
    try:
        paths = sorted(folder.rglob("*") if deep else folder.iterdir())
    except OSError:
        return []
    return [
        MarkdownFile(printable(str(path)), printable(path.stem), partial(_read, path))
        for path in paths
        if _is_wanted(PurePosixPath(path.relative_to(folder)), deep)
    ]


def _is_wanted(path: PurePosixPath, deep: bool) -> bool:
    skipped = path.stem.lower() == "readme" or any(part.startswith(".") for part in path.parts)
    return path.suffix.lower() == ".md" and not skipped and (deep or not path.parent.name)


def _read(path: Path) -> bytes:
    if not path.is_file():  # Opening a named pipe would block.
        raise OSError(0, "it is not a file, or is a broken link")
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


def _load_yaml(text: str, source: str) -> list[tuple[int, str, Any]]:
    """The line, name and value of each top-level key."""
    import yaml  # Slow to import.

    try:
        for token in yaml.scan(text):
            if isinstance(token, yaml.AliasToken):  # A few nested aliases can expand to gigabytes.
                raise yaml.MarkedYAMLError(problem="an alias is not allowed", problem_mark=token.start_mark)
        # This loader makes only strings, lists and dictionaries: `yes` and `1.10` stay as typed, and no tag runs code.
        loader = yaml.BaseLoader(text)
        root = loader.get_single_node()
        if root and not isinstance(root, yaml.MappingNode):
            raise yaml.MarkedYAMLError(problem="there is no key", problem_mark=root.start_mark)
        entries = []
        for key, node in root.value if root else ():
            is_blank = node.start_mark.index == node.end_mark.index
            value = None if is_blank else loader.construct_object(node, deep=True)
            entries.append((key.start_mark.line + 1, str(loader.construct_scalar(key)), value))
        return entries
    except yaml.MarkedYAMLError as error:
        # An unclosed quote or bracket is noticed late, so point at where it opened.
        mark = (None if "block" in (error.context or "") else error.context_mark) or error.problem_mark
        line, cause = mark.line + 1 if mark else 1, printable(error.problem or "")
    except yaml.reader.ReaderError as error:
        line, cause = text.count("\n", 0, error.position) + 1, "a control character"
    except (RecursionError, ValueError):
        line, cause = 1, "deep nesting, or a bad escape"
    raise RemitError(
        f"{source}, line {line}: the front matter is not valid YAML ({cause}).\n"
        "Write each key at the margin, as `key: value`. Close each quote and bracket, and indent with spaces."
    )


def _quote_values(front_matter: str, keys: Keys, lenient: bool) -> str:
    """Quotes the unquoted text and blanks the values of unknown keys. Line breaks are kept, for error messages."""
    known = "(?i:" + "|".join("[-_]?".join(key) for key in keys) + r")(?![\w-])"
    not_a_value = known if lenient else rf"(?!{_BULLET})[^\s#]"

    def quote_entry(entry: re.Match[str]) -> str:
        name, first_line, rest = entry[1], entry[2].strip(), ""
        value = first_line + entry[3]
        # A known key that was indented by mistake is left outside the quotes, for PyYAML to reject.
        indented_key = re.search(rf"\n[ \t]+{known}[ \t]*[:：=]", value)
        if indented_key and first_line and not re.match(_YAML_VALUE, first_line):
            value, rest = value[: indented_key.start()], value[indented_key.start() :]
        match keys.get(_known_key(name, keys) or ""):
            case None:
                quoted = '""' + "\n" * value.count("\n")
            case "yaml":
                quoted = value.replace("\n", "\n ")
            case kind:
                quoted = _quote_list(value) if kind == "list" else _quote_text(value)
        return f"{name}: {quoted}{rest}"

    return re.sub(rf"(?m)^{_KEY}(.*)((?:\n(?!{_KEY}|{not_a_value}).*)*)", quote_entry, front_matter)


def _quote_list(value: str) -> str:
    rows = _rows(value)
    if not rows or not (first := re.match(rf"(\s*){_BULLET}", rows[0])):
        return _quote_text(value)
    before, *items = re.split(rf"(?m)^[^\S\n]{{0,{len(first[1])}}}{_BULLET}[^\S\n]*", value)
    return "\n" * max(before.count("\n"), 1) + "".join(f"- {_quote_text(item).rstrip(' ')}" for item in items)


def _quote_text(value: str) -> str:
    rows = _rows(value)
    if rows and re.match(_YAML_VALUE, rows[0]):
        return value.replace("\n", "\n ")
    # As in YAML, " # " starts a comment. " #12" is more likely a number.
    text = " ".join(re.split(r"\s#(?:\s|$)", row)[0] for row in rows)
    return (json.dumps(printable(text), ensure_ascii=False) if rows else "") + "\n" * value.count("\n")


def _rows(value: str) -> list[str]:
    """The lines that are neither blank nor comments."""
    return [line for line in value.split("\n") if line.strip()[:1] not in ("", "#")]


def _known_key(name: str, keys: Keys, cutoff: float = 1) -> str | None:
    """The key that a name matches, ignoring case, hyphens and underscores."""
    spellings = {key.lower(): key for key in keys}
    matches = difflib.get_close_matches(re.sub("[-_]", "", name[:80]).lower(), spellings, n=1, cutoff=cutoff)
    return spellings[matches[0]] if matches else None
