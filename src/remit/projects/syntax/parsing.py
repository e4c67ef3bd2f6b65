"""Reads a file with its language's parser."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ast_grep_py import SgNode, SgRoot

from remit.projects.syntax.languages import Grammar
from remit.projects.syntax.mutations import NUMBERS, crashes_of, mutations_of
from remit.projects.syntax.source import Mutation, Role, Source, Token, plain_number

_STRING = re.compile(r"(\w+_)?string(_literal)?")
_STRING_PART = re.compile(r"\w*string\w*_(content|fragment)|escape_sequence")
_LITERAL = re.compile(r"\w+_literal|integer|float|number|true|false|none|null|nil|undefined|regex_\w+")
_GROUP = re.compile(
    r"(if|for|for_in|while|try|with|match|switch|loop)_(statement|expression)|\w+_clause"
    r"|(function|method|class)_(definition|declaration|item)|tuple|expression_list"
    r"|(binary|unary|boolean|comparison|not|ternary|conditional|await)_(operator|expression)"
)
# Brackets that a formatter may add or take away. Groups keep the structure that they give.
_OPTIONAL_BRACKETS = frozenset({"parenthesized_expression", "tuple", "formal_parameters", "with_clause"})
_BLOCKS = frozenset({"block", "statement_block"})
# Linters ask for these in place of the others.
_SYNONYMS = {"===": "==", "!==": "!=", "is": "=="}
_SEPARATORS = frozenset({",", ";", "\n", ""})
# What builds a message for people, or only affects speed. A change there is seldom worth a test.
_NOT_MUTATED = re.compile(
    r"raise |throw |@|(new )?[\w.]*(Error|Exception|Errorf|errors\.New|panic!?|warn|sleep|Sleep)\("
    r"|make\(|[\w:.]*(with_capacity|reserve|Grow)\("
)
_MAY_BE_NOT_MUTATED = re.compile(r"(raise|throw)_statement|decorator|call|(call|new)_expression|macro_invocation")


class _Visit(NamedTuple):
    node: SgNode
    parent: str
    mutable: bool


def parse(grammar: Grammar, text: str, lines: Collection[int]) -> Source:
    root = SgRoot(text, grammar.parser).root()
    walk = _Walk(grammar, root, lines)
    # A loop, since a long chain of operators is deeper than Python's stack.
    waiting: list[_Visit | None] = [_Visit(root, "", mutable=True)]
    while waiting:
        if visit := waiting.pop():
            waiting += reversed(list(walk.enter(visit)))
        else:
            walk.close_group()
    return Source(tuple(walk.tokens), tuple(walk.mutations), tuple(walk.crashes))


class _Walk:
    def __init__(self, grammar: Grammar, root: SgNode, lines: Collection[int]) -> None:
        self.tokens: list[Token] = []
        self.mutations: list[Mutation] = []
        self.crashes: list[Mutation] = []
        self._grammar, self._lines = grammar, lines
        self._ignored = {kind: re.compile(start) for kinds, start in grammar.ignored.items() for kind in kinds.split()}
        self._dropped = _SEPARATORS.union(grammar.modifiers.split())
        self._casts = {_span(cast): cast["X"] for pattern in grammar.casts for cast in root.find_all(pattern=pattern)}

    def enter(self, visit: _Visit) -> Iterator[_Visit | None]:
        """Note the node's own tokens and mutations. Yield its children, then None if a group ends with them."""
        node, kind, mutable = visit.node, visit.node.kind(), visit.mutable
        if kind.endswith("comment") or (kind in self._ignored and self._is_ignored(node)):
            return
        if self._casts and (inner := self._casts.get(_span(node))):
            yield _Visit(inner, visit.parent, mutable)
            return
        line = node.range().start.line + 1
        if mutable and self._lines and node.is_named():
            self.mutations += (found for found in mutations_of(node, self._grammar) if found.line in self._lines)
            self.crashes += crashes_of(node, self._grammar) if line in self._lines else ()
        if node.is_leaf() or _STRING_PART.fullmatch(kind):
            self._add_leaf(node, kind, visit.parent, line)
            return
        if _STRING.fullmatch(kind) and visit.parent != "concatenated_string":
            self.tokens.append(Token("", "string", line))
        if is_group := _GROUP.fullmatch(kind):
            self.tokens.append(Token("(", "group", line))
        mutable = mutable and not (_MAY_BE_NOT_MUTATED.fullmatch(kind) and _NOT_MUTATED.match(node.text()))
        yield from (_Visit(child, kind, mutable) for child in self._without_tests(node.children()))
        if is_group:
            yield None

    def close_group(self) -> None:
        self.tokens.append(Token(")", "group", self.tokens[-1].line))

    def _is_ignored(self, node: SgNode) -> bool:
        start = self._ignored[node.kind()]
        return node.is_named() and (not start.pattern or start.match(node.text()) is not None)

    def _without_tests(self, children: list[SgNode]) -> Iterator[SgNode]:
        is_test = False
        for child in children:
            if self._grammar.ignores_next and "attribute" in child.kind():
                is_test = is_test or re.match(self._grammar.ignores_next, child.text()) is not None
                if is_test and child.kind().startswith("inner"):
                    return
            elif is_test:
                is_test = child.kind().endswith("comment")
            else:
                yield child

    def _add_leaf(self, node: SgNode, kind: str, parent: str, line: int) -> None:
        text = node.text()
        if kind == "jsx_text":
            for number, part in enumerate(text.split("\n"), line):
                self.tokens += (Token(f"{word} ", "string", number) for word in part.split())
        elif _STRING_PART.fullmatch(kind):
            parts = enumerate(re.sub(r"""\\(['"])""", r"\1", text).split("\n"), line)
            self.tokens += (Token(part.removesuffix("\r"), "string", number) for number, part in parts)
        elif not self._is_layout(text, parent):
            role: Role = "literal" if _LITERAL.fullmatch(kind) else "name" if kind.endswith("identifier") else "symbol"
            spelling = plain_number(text) if kind in NUMBERS else _SYNONYMS.get(text, text)
            self.tokens.append(Token(spelling, role, line))

    def _is_layout(self, text: str, parent: str) -> bool:
        if text in ("(", ")"):
            return parent in _OPTIONAL_BRACKETS
        if text in ("{", "}"):
            return parent in _BLOCKS
        is_operator = parent in ("binary_expression", "slice")
        return (text in self._dropped and not is_operator) or _STRING.fullmatch(parent) is not None


def _span(node: SgNode) -> tuple[int, int]:
    where = node.range()
    return where.start.index, where.end.index
