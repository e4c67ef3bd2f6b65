"""Reads a file that has no parser here with Pygments, which tells code from comments in hundreds of languages."""

import re
from collections.abc import Iterator

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename, get_lexer_by_name
from pygments.util import ClassNotFound

from remit.projects.naming import is_in_source
from remit.projects.syntax.source import Role, Source, Token
from remit.projects.tree import name_of

# Pygments' modules for what is no program. Data counts where it lies among the source.
_PROSE = frozenset({"markup", "special", "textfmts", "diff", "make", "installers", "css", "html", "bibtex", "graphviz"})
_DATA = frozenset({"data", "configs"})
_SHEBANG = re.compile(r"#!\s*\S*/(?:env\s+(?:-\S+\s+)*)?([a-z]+)")
_IMPORT = re.compile(
    r"\s*(#\s*(include|import|pragma)\b|(import|require|require_relative|use|package)\s|using [\w.: ]+;"
    r"|typedef [^{]*;|extern [^{=]*;)"
)
_PROTOTYPE = re.compile(
    r"(?! *(return|else|throw|delete)\b) {0,4}\w[\w:<>*& ]*[ *&]\w+"
    r"\((void|[^()]*[\w*&] +[*&]*\w+(, *\.\.\.)?)?\)[\w =]*;"
)
_IGNORED = re.compile(r"Comment(?!\.Preproc)|Literal\.String\.Doc|Keyword\.Type|Name\.Decorator")
_WORD = re.compile(r"\w+|[-+*/%<>=!&|]+|\S")
_MODIFIERS = frozenset({"const", "static", "inline", "final", "public", "private", "protected", "override", *",;{}"})


def lex(path: str, text: str) -> Source | None:
    lexer = _lexer_for(path, text)
    if lexer is None:
        return None
    skipped = [_IMPORT, *([_PROTOTYPE] if lexer.name in ("C", "C++", "Objective-C") else [])]
    lines = enumerate((line[:500] for line in text.split("\n")), 1)
    declarations = {number for number, line in lines if any(pattern.match(line) for pattern in skipped)}
    tokens: list[Token] = []
    for found in _tokens(lexer, text):
        if found.text == ")" and tokens and tokens[-1].text == "(":  # All that is left of a cast.
            tokens.pop()
        elif found.line not in declarations:
            tokens.append(found)
    return Source(tuple(tokens))


def _lexer_for(path: str, text: str) -> Lexer | None:
    if found := find_lexer_class_for_filename(name_of(path), text[:2000]):
        module = found.__module__.rpartition(".")[2]
        return None if module in _PROSE or (module in _DATA and not is_in_source(path)) else found()
    if not (script := _SHEBANG.match(text)):
        return None
    try:
        return get_lexer_by_name({"node": "javascript"}.get(script[1], script[1]))
    except ClassNotFound:
        return get_lexer_by_name("sh")  # Whatever can follow `#!` has such comments.


def _tokens(lexer: Lexer, text: str) -> Iterator[Token]:
    line = 1
    for _, token_type, value in lexer.get_tokens_unprocessed(text.replace("\r\n", "\n") + "\n"):
        if not _IGNORED.match(kind := str(token_type).removeprefix("Token.")):
            for number, part in enumerate(value.split("\n"), line):
                if kind.startswith("Literal.String"):
                    yield from [Token(part.strip("'\""), "string", number)] if part else ()
                else:
                    words = (word for word in _WORD.findall(part) if word not in _MODIFIERS)
                    yield from (Token(word, _role(word, kind.startswith("Keyword")), number) for word in words)
        line += value.count("\n")


def _role(word: str, is_keyword: bool) -> Role:
    if word in "()":
        return "group"
    return "literal" if word[0].isdigit() else "name" if word.isidentifier() and not is_keyword else "symbol"
