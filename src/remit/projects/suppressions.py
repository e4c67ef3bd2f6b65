"""Comments and attributes that tell a linter, a type checker or a coverage tool to pass over code."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from remit.projects.tree import name_of


class Suppression(NamedTuple):
    line: int
    directive: str
    """Such as `noqa: E501`."""
    code: str
    """The line that it is on."""

    @property
    def name(self) -> str:
        """The directive without its rules."""
        return found[0] if (found := _NAME.match(self.directive)) else self.directive

    @property
    def rules(self) -> set[str]:
        """Rust's condition is no rule, and mypy's `unused-ignore` is about the directive itself."""
        listed = re.split(r"\b(?:allow|expect)\(", self.directive[len(self.name) :])[-1]
        return set(re.findall(r"[\w@/.-]+", listed)) - {"unused-ignore"}

    def covers(self, other: "Suppression") -> bool:
        """Whether it silences all that another of its name does. One that lists no rule silences all."""
        return not self.rules or bool(other.rules and other.rules <= self.rules)


class _Language(NamedTuple):
    suffixes: str
    comments: str
    """Directives that start a comment."""
    code: str = "(?!)"
    """Directives that are code."""
    syntax: str = ""


_NAME = re.compile(r"(?:\w+: ?(?=ignore|disable|noqa|todo))?[#!\[@]*[\w-]+(?: disable| ignore)?")
_STRING = r""""(?:[^"\\\n]|\\.){0,500}+"|'(?:[^'\\\n]|\\.){0,500}+'"""
_HASH = rf"(?P<comment>#.*)|{_STRING}"
_SLASH = rf"(?P<comment>//.*|/\*(?s:.*?)(?:\*/|\Z))|{_STRING}|`[^`\n]{{0,500}}+`"
_PYTHON = rf"""\"\"\"(?s:\\.|.)*?(?:\"\"\"|\Z)|'''(?s:\\.|.)*?(?:'''|\Z)|{_HASH}"""
_RULES = r"(?:[ :=]+[\w@/.-]+(?:, ?[\w@/.-]+)*)?"
_LIST = r"(?:\[[\w, -]*\])?"
_ARGUMENTS = r"\([^()]{0,2000}\)?"
_ANYWHERE = r"NOSONAR|nosemgrep|noinspection \w+|(?:LCOV|GCOVR?)_EXCL_(?:LINE|START|BR_LINE)|codeql\[[\w/-]+\]"

_LANGUAGES = (
    _Language(
        "py pyi pyx",
        rf"(?:type|pyright|ty|pyrefly): ?ignore{_LIST}|(?:(?:ruff|flake8): ?)?(?i:noqa)(?:: ?\w+(?:, ?\w+)*)?|nosec"
        rf"|(?:pylint|pytype): ?(?:disable(?:-next)?|skip-file){_RULES}|(?i:pragma:? ?no (?:cover|branch))"
        rf"|mypy: ?(?:ignore-errors|disable-error-code|allow-[\w-]+)|pyright: ?report\w+ ?= ?false"
        r"|pyre-(?:ignore|fixme)|fmt: ?(?:off|skip)|isort: ?(?:skip(?:_file)?|off)",
        r"@(?:typing\.)?no_type_check\b",
        _PYTHON,
    ),
    _Language(
        "js jsx mjs cjs ts tsx mts cts vue svelte astro css scss less",
        rf"(?:eslint|oxlint|stylelint)-disable(?:-next-line|-line)?{_RULES}|@ts-(?:ignore|nocheck|expect-error)"
        r"|(?:istanbul|[cv]8) ignore(?! stop| end)|node:coverage (?:ignore|disable)|tslint:disable|jshint ignore"
        r"|(?:biome|deno-lint|prettier)-ignore|\$Flow(?:FixMe|ExpectedError)|eslint [\w@/-]+: ?[\"']?(?:off|0)",
    ),
    _Language("go", rf"nolint{_RULES}|lint:(?:file-)?ignore{_RULES}|#?nosec|revive:disable|coverage-ignore"),
    _Language(
        "rs",
        "(?!)",
        rf"#!?\[(?:cfg_attr\([^\]]{{0,200}}?)?(?:(?:allow|expect){_ARGUMENTS}|coverage\(off\)|rustfmt::skip)\)?\]?",
        _SLASH.replace(r"[^'\\\n]|\\.){0,500}+", r"[^'\\\n]|\\.)"),  # A lifetime opens no string.
    ),
    _Language(
        "c h cc cpp cxx hh hpp m mm",
        rf"NOLINT(?:NEXTLINE|BEGIN)?(?!END)(?:{_ARGUMENTS})?|cppcheck-suppress{_RULES}|clang-format off",
        r"# ?pragma +(?:(?:GCC|clang) diagnostic ignored.{0,60}|warning ?\( ?(?:disable|suppress)[ :\d]*\)?)",
    ),
    _Language(
        "java kt kts scala groovy",
        r"NOPMD|CHECKSTYLE[:.]OFF|ktlint-disable|spotless:off|scalafix:(?:ok|off)",
        rf"@(?:file:)?Suppress(?:Warnings|FBWarnings|Lint)?{_ARGUMENTS}|@nowarn\b",
    ),
    _Language(
        "cs",
        "ReSharper disable",
        r"#pragma warning disable[ ,\w]*|#nullable disable|\[(?:SuppressMessage|ExcludeFromCodeCoverage)\b",
    ),
    _Language("swift", rf"swiftlint:disable{_RULES}"),
    _Language("dart", rf"ignore(?:_for_file)?:{_RULES}|coverage:ignore-(?:line|start|file)"),
    _Language(
        "php",
        r"@phpstan-ignore[\w-]*|@psalm-suppress|phpcs:(?:ignore(?:File)?|disable)|@codeCoverageIgnore(?:Start)?\b",
    ),
    _Language(
        "rb rake gemspec",
        rf"(?:rubocop|standard): ?(?:disable|todo){_RULES}|:nocov:|typed: ignore|steep:ignore",
        syntax=_HASH,
    ),
    _Language("ex exs", r"credo:disable-for-[\w-]+|coveralls-ignore-(?:start|next-line)", r"@dialyzer\b", _HASH),
    _Language("pl pm t", "no critic", syntax=_HASH),
    _Language(
        "sh bash bats zsh yml yaml tf",
        rf"shellcheck disable{_RULES}|yamllint disable|hadolint ignore{_RULES}|zizmor: ignore{_LIST}|noqa"
        r"|checkov:skip|tf(?:sec:|lint-)ignore",
        syntax=_HASH,
    ),
)
_BY_SUFFIX = {suffix: language for language in _LANGUAGES for suffix in language.suffixes.split()}


def can_suppress(path: str) -> bool:
    """Whether the file may be code. Prose and data are not."""
    return _language(path, "#!") is not None


def suppressions(path: str, text: str) -> Iterator[Suppression]:
    """Yields the file's directives. One in a string, or in the middle of a comment's sentence, is none."""
    language = _language(path, text)
    if language is None:
        return
    in_comment = re.compile(rf"(?m)(?:#|//|/\*|^[ \t]*\*)[*!]?[ \t]{{0,8}}({language.comments}|{_ANYWHERE})(?![a-z])")
    if not (in_comment.search(text) or re.search(language.code, text)):
        return
    lines, line, at = text.split("\n"), 1, 0
    for token in re.finditer(f"(?P<code>{language.code})|{language.syntax or _SLASH}", text):
        found = [(token.start(), token[0])] if token["code"] else []
        if token["comment"]:
            quoted = re.sub(r"`[^`\n]*`", lambda quote: " " * len(quote[0]), token[0])
            found = [(token.start() + each.start(1), each[1]) for each in in_comment.finditer(quoted)]
        for start, directive in found:
            line, at = line + text.count("\n", at, start), start
            yield Suppression(line, " ".join(directive.split()), lines[line - 1][:300].strip())


def _language(path: str, text: str) -> _Language | None:
    stem, _, suffix = name_of(path).rpartition(".")
    if not stem and not text.startswith("#!"):
        suffix = {"Dockerfile": "sh", "Makefile": "sh", "Rakefile": "rb", "Gemfile": "rb"}.get(suffix, "")
    elif not stem:
        interpreters = {"python": "py", "node": "js", "ruby": "rb", "perl": "pl"}
        first = text[:100].partition("\n")[0]
        suffix = next((known for name, known in interpreters.items() if name in first), "sh")
    return _BY_SUFFIX.get(suffix.lower())
