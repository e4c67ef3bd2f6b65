"""Shows a Jupyter notebook as the text of its cells, and edits that text within the notebook's JSON."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Self

from pydantic import BaseModel, Field, JsonValue

from remit.domain.errors import ToolError
from remit.domain.wording import clipped, listed
from remit.sandbox.output import without_escapes
from remit.workspace.files import editing
from remit.workspace.files.closest_match import closest_match
from remit.workspace.files.encoding import replace_invalid

MAX_BYTES = 64 * 2**20
NOTE = "[A notebook, shown by cell with outputs cut short. edit_file takes a cell's text as it is shown here.]"

_OUTPUT_CHARS = 1_000  # for each cell
_DATA_URL = re.compile(r"(?<=;base64,)[A-Za-z0-9+/=]{200,}")
_SEPARATORS = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()

Lines = str | list[str]


class _Output(BaseModel):
    text: Lines = ""
    traceback: list[str] = Field(default_factory=list)
    data: dict[str, JsonValue] = Field(default_factory=dict)

    def __str__(self) -> str:
        plain = self.data.get("text/plain", "")
        shown = "".join(map(str, plain)) if isinstance(plain, list) else str(plain)
        others = listed(kind for kind in self.data if kind != "text/plain")
        parts = ("".join(self.text), *self.traceback, shown, others and f"({others}, not shown)")
        return "\n".join(part.rstrip() for part in parts if part)


class _Cell(BaseModel):
    cell_type: str
    source: Lines
    outputs: list[_Output] = Field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.source)


class _Document(BaseModel):
    cells: list[_Cell]


@dataclass(frozen=True)
class Notebook:
    json_text: str
    cells: list[_Cell]

    @classmethod
    def parse(cls, data: bytes) -> Self | None:
        """None for what is no notebook, such as one with conflict markers. That is then plain text."""
        try:
            text = data.decode()
            return cls(text, _Document.model_validate(json.loads(text.removeprefix("\ufeff"))).cells)
        except (ValueError, RecursionError):
            return None

    def shown(self) -> str:
        rows = []
        for number, cell in enumerate(self.cells, 1):
            rows += [f"[cell {number}, {cell.cell_type}]", _DATA_URL.sub("…", cell.text)]
            if output := without_escapes("\n".join(map(str, cell.outputs))).strip():
                rows += [f"[output of cell {number}]", clipped(output, _OUTPUT_CHARS)]
        return replace_invalid("\n".join(rows or ["[no cells]"]))

    def edit(self, old: str, new: str, replace_all: bool, path: str) -> tuple[bytes, str]:
        """The notebook with `old` replaced in its cells' text, or else in its JSON, and a report of where."""
        wanted = old.replace("\r\n", "\n")
        found = [index for index, cell in enumerate(self.cells) if wanted in cell.text.replace("\r\n", "\n")]
        if not (found and old):
            return self._edit_json(old, new, replace_all, path)
        where = f"cell{'s' * (len(found) > 1)} {listed(str(index + 1) for index in found)}"
        if len(found) > 1 and not replace_all:
            raise ToolError(
                f"old_string occurs in {where} of {path}. Nothing was written. "
                "Add the lines around the one that you mean, or set replace_all."
            )
        text, spans = self.json_text, self._source_spans()
        for index in reversed(found):
            source, _ = editing.edit(self.cells[index].text, old, new, replace_all, f"cell {index + 1} of {path}")
            start, end = spans[index]
            text = text[:start] + _written_like(text[start:end], source) + text[end:]
        return text.encode(), f"Edited {path} in {where}. Outputs are as they were."

    def _edit_json(self, old: str, new: str, replace_all: bool, path: str) -> tuple[bytes, str]:
        if old.replace("\r\n", "\n") not in self.json_text.replace("\r\n", "\n"):
            raise ToolError(
                f"old_string was not found within one cell of {path}. Nothing was written. "
                f"{closest_match(self.shown(), old, new)} To add, move or remove cells, use a script."
            )
        text, report = editing.edit(self.json_text, old, new, replace_all, path, most=MAX_BYTES)
        return require_valid(text.encode(), path), report

    def _source_spans(self) -> list[tuple[int, int]]:
        """Where each cell's source lies in the JSON, so that no other byte need change."""
        text = self.json_text
        cells, _ = dict(_members(text, text.index("{")))["cells"]
        return [dict(_members(text, start))["source"] for _, (start, _) in _members(text, cells)]


def is_named(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def require_valid(data: bytes, path: str) -> bytes:
    """A model has seen only the cells' text, and may take that for the file's own format."""
    if Notebook.parse(data) is None:
        raise ToolError(
            f"{path} would no longer be a notebook's JSON. Nothing was written. "
            "Use edit_file on a cell's text, or a script to add, move or remove cells."
        )
    return data


def _members(text: str, opening: int) -> Iterator[tuple[str | int, tuple[int, int]]]:
    """Each key or index of the valid JSON object or array at `opening`, with its value's start and end."""

    def next_after(end: int) -> int:
        separators = _SEPARATORS.match(text, end)
        assert separators
        return separators.end()

    start = next_after(opening + 1)
    for index in count():
        if text[start] in "]}":
            return
        key: str | int = index
        if text[opening] == "{":
            key, end = _DECODER.raw_decode(text, start)
            start = next_after(end)
        _, end = _DECODER.raw_decode(text, start)
        yield key, (start, end)
        start = next_after(end)


def _written_like(old_json: str, source: str) -> str:
    """The source as JSON in the old one's form, a string or a list of lines, and with its layout and escapes."""
    is_escaped = bool(re.search(r"(?<!\\)\\u(?!00[01])", old_json))
    if old_json.startswith('"'):
        return json.dumps(source, ensure_ascii=is_escaped)
    inside = old_json[1:-1]
    before, after = inside[: len(inside) - len(inside.lstrip())], inside[len(inside.rstrip()) :]
    lines = f",{before}".join(json.dumps(line, ensure_ascii=is_escaped) for line in editing.lines(source))
    return f"[{before}{lines}{after}]" if lines else "[]"
