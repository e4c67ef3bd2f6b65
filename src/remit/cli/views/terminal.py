"""The two consoles, and helpers that make any text safe to print on them."""

from rich.console import Console
from rich.text import Text

from remit.domain.secrets import REDACTED, redacted, secret_spans
from remit.domain.wording import printable

# With markup off, `[red]` or `:smile:` in a model's reply stays text.
out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def text(content: str, style: str = "") -> Text:
    return Text(printable(redacted(content)), style)


def lines(*parts: Text | None) -> Text:
    joined = Text("\n").join(part for part in parts if part is not None)
    # A private key's lines show for what they are only when they are together.
    if spans := secret_spans(joined.plain):
        return Text(REDACTED).join(joined.divide([offset for span in spans for offset in span])[::2])
    return joined


def indented(content: str, style: str = "", by: int = 2) -> Text:
    return text("\n".join(" " * by + line for line in printable(redacted(content)).split("\n")), style)


def mark(ok: bool | None) -> Text:
    return {True: Text("✓", "green"), False: Text("✗", "red"), None: Text("–", "dim")}[ok]
