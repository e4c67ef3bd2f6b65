"""The two consoles, and the one way in which text gets onto them."""

from rich.console import Console
from rich.text import Text

from remit.domain.conversation import Usage
from remit.domain.wording import printable

# With markup off, `[red]` or `:smile:` in a model's words stays text.
out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def text(words: str, style: str = "") -> Text:
    return Text(printable(words), style)


def lines(*parts: Text | None) -> Text:
    return Text("\n").join(part for part in parts if part is not None)


def indented(words: str, style: str = "", by: int = 2) -> Text:
    return text("\n".join(" " * by + line for line in printable(words).split("\n")), style)


def mark(ok: bool | None) -> Text:
    return {True: Text("✓", "green"), False: Text("✗", "red"), None: Text("–", "dim")}[ok]


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h {minutes}m" if hours else f"{minutes}m {rest}s" if minutes else f"{rest}s"


def spending(usage: Usage) -> str:
    count = usage.tokens
    tokens = f"{count / 1e6:.1f}M" if count >= 1e6 else f"{count / 1e3:.0f}k" if count >= 1e4 else str(count)
    return f"{tokens} tokens" + ("" if usage.cost_usd is None else f" · ${usage.cost_usd:.2f}")
