"""Recognises a build that failed, and the build folders that may be used again."""

import re

from remit.projects.ecosystems import ECOSYSTEMS

_NOT_BUILT = re.compile(
    r"\b(Syntax|Indentation|Tab|Import|ModuleNotFound)Error\b|\[(build|setup) failed\]|error: could not compile"
    r"|\berror TS\d+|Transform failed|:\d+(:\d+)?: (fatal )?error\b|undefined reference to|Undefined symbols"
    r"|COMPILATION ERROR|Compilation failed|\bsyntax error\b"
)

INCREMENTAL_OUTPUTS = frozenset(name for ecosystem in ECOSYSTEMS for name in ecosystem.outputs)
"""The names of folders whose tools know what each product depends on, which a hand-written make file may not."""


def build_errors(output: str) -> set[str]:
    """Return the words in the output that say that some code did not compile or load."""
    return {found[0] for found in _NOT_BUILT.finditer(output)}
