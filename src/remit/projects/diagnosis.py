"""Explains failures that are not the code's fault."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from remit.domain.check import Check
from remit.projects.makefile import MAKEFILES
from remit.projects.naming import is_named_as_check
from remit.projects.shell import Step, steps
from remit.projects.tree import Tree, holds, join, name_of


@dataclass(frozen=True)
class Diagnosis:
    kind: Literal["missing_tool", "not_yet"]
    message: str


_TAIL = 20_000
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_NOT_FOUND = re.compile(
    r"""
      ^\S*sh: (?:\ line)?(?:\ \d+:)?\ (?:exec:\ )?(\S+):\ (?:command\ )?not\ found
    | ^\S+:\ (?:line\ )?\d+:\ (?:exec:\ )?(\S+):\ (?:(?:command\ )?not\ found|No\ such\ file)
    | ^g?make(?:\[\d+\])?:\ (\S+):\ (?:No\ such\ file|Command\ not\ found)
    | ^(?:\S*/)?env:\ \W?([\w.-]+)\W?:\ No\ such\ file
    | ^\S*python[\d.]*:\ No\ module\ named\ ([\w.]+)$
    | ^pyenv:\ (\S+):\ command\ not\ found
    | ^error:\ (?:no\ such\ command:|Failed\ to\ spawn:)\ `(\S+)`
    """,
    re.VERBOSE | re.MULTILINE,
)
_TESTS_RAN = re.compile(r"(?m)\b\d+ (passed|failed|passing|failing)\b|^(Ran|[#ℹ] tests) [1-9]|^--- FAIL")
_FIXES = {
    "pytest mypy ruff coverage tox nox flake8": "Install it in the project's environment (pip install {})",
    "jest vitest mocha tsc eslint ava tap tsx c8 nyc": "Install the project's dependencies (npm install)",
    "python": "Use python3 in the check, or create a .venv",
}
_NOTHING_TO_RUN = re.compile(
    r"""^(?:=+\ )?no\ tests\ ran\ in | ^Ran\ 0\ tests | ^No\ tests\ found
    | ^(?:Error:\ )?No\ test\ files\ found
    | ^no\ packages\ to\ test | matched\ no\ packages | ^error:\ no\ test\ target\ named
    | ^ImportError:\ Start\ directory\ is\ not\ importable""",
    re.VERBOSE | re.MULTILINE,
)
_NO_SUCH_GOAL = re.compile(
    r"""No\ rule\ to\ make\ target\ [`'](\S+)'\.\ | Missing\ script:\ "?([\w:.-]+)
    | (?:Command|Script\ not\ found)\ "([\w:.-]+)"
    | Couldn't\ find\ a\ script\ named\ "([\w:.-]+)""",
    re.VERBOSE,
)
_MANIFESTS = {
    "make": MAKEFILES,
    "go": ("go.mod", "go.work"),
    "cargo": ("Cargo.toml",),
    **dict.fromkeys(("npm", "pnpm", "yarn"), ("package.json",)),
}
_ABSENT = r"No such file|not found|[Cc]an(?:no|')t (?:open|find)|Could not find|does not exist|No module named"


def diagnose(check: Check, exit_code: int | None, output: str, tree: Tree) -> Diagnosis | None:
    """Why the check failed on the target, where the reason is no failing test."""
    if not exit_code:
        return None
    output = _COLOUR.sub("", output[-_TAIL:])
    found = list(steps(check.command, join(check.cwd)))
    tool = _missing_tool(exit_code, output, found, tree)
    if tool:
        fix = next((fix for names, fix in _FIXES.items() if tool in names.split()), "Install it")
        advice = f"{fix.format(tool)}, or name another check with --check."
        return Diagnosis("missing_tool", f"The check `{check}` needs {tool}, which was not found. {advice}")
    lacking = next(_lacking(check, found, output, tree), None)
    return Diagnosis("not_yet", f"The check `{check}` cannot run yet: {lacking}.") if lacking else None


def _missing_tool(exit_code: int, output: str, found: list[Step], tree: Tree) -> str | None:
    if _TESTS_RAN.search(output) and exit_code != 127 and "] Error 127" not in output:
        return None  # whatever is missing, it is one of the tests that says so
    for match in _NOT_FOUND.finditer(output):
        name = next(filter(None, match.groups()))
        is_module = match[5] is not None
        is_known = any(name in names.split() for names in _FIXES)
        is_installed = re.search(r"^/|(^|/)(\.?venv|node_modules)/", name)
        if is_installed or is_known or not (is_module or "/" in name or name.endswith(".sh")):
            return name_of(name) if "node_modules" in name else name
    if exit_code == 127 and found and not re.search(_ABSENT, output):
        return found[0].words[0]
    return None


def _lacking(check: Check, found: list[Step], output: str, tree: Tree) -> Iterator[str]:
    complaints = [line for line in output.splitlines() if re.search(_ABSENT, line)]
    for step in found:
        if step.cwd != "." and not step.cwd.startswith(("/", "..")) and not holds(tree, step.cwd):
            yield f"there is no folder {step.cwd}"
        manifests = _MANIFESTS.get(step.program, ())
        if manifests and not any(name_of(path) in manifests for path in tree.paths):
            yield f"there is no {manifests[-1]}"
        for word in (word.partition("::")[0] for word in step.words):
            # Beside a check that exists, a missing file is more likely the product.
            if (len(found) == 1 or is_named_as_check(word)) and _is_awaited(word, step, complaints, tree):
                yield f"there is no {word}"
    for match in _NO_SUCH_GOAL.finditer(output):
        if (goal := next(filter(None, match.groups()))) in (word for step in found for word in step.words):
            yield f"there is no target or script named {goal}"
    for match in _NOT_FOUND.finditer(output):
        script = next(filter(None, match.groups()))
        if is_named_as_check(script) and not holds(tree, join(check.cwd, script)):
            yield f"there is no {script}"
    if _NOTHING_TO_RUN.search(output) and not _TESTS_RAN.search(output):
        yield "it finds no tests"


def _is_awaited(word: str, step: Step, complaints: list[str], tree: Tree) -> bool:
    """Whether the word names a file or module that the tree lacks, and the output misses."""
    if not re.fullmatch(r"[\w.][\w./ -]*", word):
        return False
    is_module = step.program == "python" and "-m" in step.words
    paths = [word, word.replace(".", "/"), f"{word.replace('.', '/')}.py"] if is_module else [word]
    if word == step.words[0] and "/" not in word:
        return False
    name = re.escape(word.removeprefix("./").rstrip("/"))
    missed = any(re.search(rf"(?<![\w-]){name}(?![\w.-])", line) for line in complaints)
    return missed and not any(holds(tree, step.path(path)) for path in paths) and _looks_like_file(word, step)


def _looks_like_file(word: str, step: Step) -> bool:
    return "." in word or "/" in word or word in step.values("-m", "unittest", "pytest")
