"""Tables in the terminal."""

from collections.abc import Sequence

from rich.text import Text

from remit.cli.views.terminal import lines, text


def table(rows: Sequence[Sequence[str]], *, left: int = 1) -> Text:
    """The first row is the header, and the first `left` columns are aligned left. No cell is truncated."""
    cells = [[text(" ".join(cell.split())) for cell in row] for row in rows]
    for index, column in enumerate(zip(*cells, strict=True)):
        width = max(cell.cell_len for cell in column)
        for cell in column:
            cell.align("left" if index < left else "right", width)
    header, *body = (Text("  ").join(row) for row in cells)
    header.stylize("bold")
    for line in (header, *body):
        line.rstrip()
    return lines(header, *body)
