"""Finds the language server for a file, and the command that starts it."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from remit.domain.errors import ToolError
from remit.projects import ECOSYSTEMS
from remit.projects.ecosystems.base import Language
from remit.projects.ecosystems.node import WITH_PROJECT_PROGRAMS
from remit.sandbox.venvs import holds_packages

_LANGUAGES = [ecosystem.language for ecosystem in ECOSYSTEMS if ecosystem.language]


def language_of(path: str) -> Language:
    for language in _LANGUAGES:
        if PurePosixPath(path).suffix in language.suffixes:
            return language
    suffixes = " ".join(suffix for language in _LANGUAGES for suffix in language.suffixes)
    raise ToolError(f"{path} has no language server: those are for {suffixes} files. Use grep.")


def launch(language: Language, configured: Sequence[str] | None) -> tuple[str, tuple[Path, ...]]:
    """Return the server's script, and what the sandbox must show for it besides its usual toolchains."""
    if configured:
        program, shown = _installation(os.path.expanduser(configured[0]))  # noqa: PTH111 (Path drops a "./")
        return f"{WITH_PROJECT_PROGRAMS}\nexec {shlex.join([program, *configured[1:]])}", shown
    if bundled := language.bundled():
        return f"exec {shlex.join(bundled)}", (Path(bundled[0]),)
    return f"{WITH_PROJECT_PROGRAMS}\n{language.script}", ()


def _installation(program: str) -> tuple[str, tuple[Path, ...]]:
    """Return the name to run a program by, and the folder to show so that it finds its packages."""
    if not program.startswith("/"):
        return program, ()
    for path in (Path(program), Path(os.path.realpath(program))):
        for folder in filter(holds_packages, reversed(path.parents)):
            return str(path), (folder,)
    return program, (Path(program),)
