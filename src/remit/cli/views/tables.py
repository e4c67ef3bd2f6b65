"""Rows of figures, for people."""

from collections.abc import Sequence

from rich.text import Text

from remit.cli.views.terminal import lines, text


def table(rows: Sequence[Sequence[str]], *, left: int = 1) -> Text:
    """The first row is the head, and the first `left` columns are words. No cell is ever cut short."""
    cells = [[text(" ".join(cell.split())) for cell in row] for row in rows]
    for at, column in enumerate(zip(*cells, strict=True)):
        width = max(cell.cell_len for cell in column)
        for cell in column:
            cell.align("left" if at < left else "right", width)
    head, *body = (Text("  ").join(row) for row in cells)
    head.stylize("bold")
    for line in (head, *body):
        line.rstrip()
    return lines(head, *body)
