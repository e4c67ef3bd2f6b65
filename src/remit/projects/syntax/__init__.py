"""Reads source files, to tell what in them can affect behaviour and how it can be changed a little."""

from collections.abc import Collection

from remit.projects.syntax.languages import grammar_for
from remit.projects.syntax.source import Source

# Most changes touch one of these, and the lexers are slow to load.
_PROSE = (".md", ".rst", ".txt")


def read_source(path: str, text: str, lines: Collection[int] = ()) -> Source | None:
    """Return the file's code, with the mutations that start on these lines. None if it is not code."""
    if grammar := grammar_for(path):
        from remit.projects.syntax.parsing import parse

        return parse(grammar, text, lines)
    if path.endswith(_PROSE):
        return None
    from remit.projects.syntax.lexing import lex

    return lex(path, text)


def syntax_errors(path: str, text: str) -> int:
    """Count them, or return 0 for a language with no parser."""
    from ast_grep_py import SgRoot

    grammar = grammar_for(path)
    return len(SgRoot(text, grammar.parser).root().find_all(kind="ERROR")) if grammar else 0
