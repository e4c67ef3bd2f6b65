"""A source file, reduced to what can affect its behaviour. Lines count from 1."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Role = Literal["name", "literal", "string", "symbol", "group"]
MutationKind = Literal["comparison", "operator", "constant", "condition", "return", "statement"]


class Token(NamedTuple):
    text: str
    role: Role
    """A `group` opens or closes a statement or an operation, in place of brackets and indentation."""
    line: int


@dataclass(frozen=True)
class Mutation:
    """A small change: `text` in place of the characters from `start` to `end`."""

    kind: MutationKind
    line: int
    start: int
    end: int
    text: str
    description: str

    def apply(self, content: str) -> str:
        return content[: self.start] + self.text + content[self.end :]


@dataclass(frozen=True)
class Source:
    tokens: tuple[Token, ...]
    """Without comments, layout, imports, types and tests."""
    mutations: tuple[Mutation, ...] = ()
    crashes: tuple[Mutation, ...] = ()
    """Each makes a `return` fail, which shows whether any test gets there."""


def plain_number(text: str) -> str:
    """The same for `0x3E8`, `1_000` and `1000`."""
    try:
        return str(int(text, 0))
    except ValueError:
        return text.replace("_", "").lower()
