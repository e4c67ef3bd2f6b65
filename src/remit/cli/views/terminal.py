"""The two consoles, and helpers that make any text safe to print on them."""

from rich.console import Console
from rich.text import Text

from remit.domain.wording import printable

# With markup off, `[red]` or `:smile:` in a model's reply stays text.
out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def text(content: str, style: str = "") -> Text:
    return Text(printable(content), style)


def lines(*parts: Text | None) -> Text:
    return Text("\n").join(part for part in parts if part is not None)


def indented(content: str, style: str = "", by: int = 2) -> Text:
    return text("\n".join(" " * by + line for line in printable(content).split("\n")), style)


def mark(ok: bool | None) -> Text:
    return {True: Text("✓", "green"), False: Text("✗", "red"), None: Text("–", "dim")}[ok]
