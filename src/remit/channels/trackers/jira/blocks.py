"""A piece of Remit's text, before it is written in either of Jira's formats. It is always shown literally."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Block:
    kind: Literal["heading", "paragraph", "quote", "item", "code", "link"]
    text: str
    detail: str = ""
    """The language of code, or the address of a link."""
