"""A repository's own `remit.toml`. Anyone who can commit can change it, so it cannot grant anything."""

import re
from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from remit.domain.check import Check
from remit.domain.errors import RemitError
from remit.domain.scope import EVERYTHING, clean_glob
from remit.settings.table import Table
from remit.settings.text import decode
from remit.settings.toml import parse_toml
from remit.settings.user import Provider, Repo, Settings
from remit.settings.validation import dotted, validate

_USER_ONLY_KEYS = {
    *Settings.model_fields,
    *Provider.model_fields,
    *Repo.model_fields.keys() - {"path"},
    *("api_key", "model", "network"),
}
_HEADER = """\
# How Remit proves work in this repository.
#
# checks   Commands that must pass before a change lands. One may be a table, to run in a folder, to run
#          only for some changes, or to name the JUnit XML that it writes:
#          { command = "npm test", cwd = "web", paths = ["web"], results = "junit.xml" }
# prepare  Commands that install dependencies, in place of those detected. Only these have network.
# carry    Ignored files and folders that the checks need, beside .venv and node_modules.
# tests    Globs that count as tests, beside those detected.
# deny     Globs that no task may change, such as ["migrations", "**/*.pem"].
"""


def _command(text: str) -> str:
    if not text.strip():
        raise ValueError('the command is empty. Write one, such as "make test", or remove it')
    if "\0" in text:
        raise ValueError("the command contains a NUL character. Remove it")
    # A shell treats such a space as part of a word, and its "not found" error then looks baffling.
    if re.search("[\u00a0\u200b\u202f\u3000]", re.sub("'[^']*'|\"[^\"]*\"", "", text.strip())):
        raise ValueError("the command contains a non-ASCII space, as text copied from a web page does. Retype it")
    return text.strip()


def _glob(text: str) -> str:
    # Such a glob would match nothing, and so quietly deny nothing.
    if "\\" in text or re.match(r"\s*[A-Za-z]:/", text):
        raise ValueError(f"{text!r} is a Windows path. Write it from the root with forward slashes: src/auth")
    if text.strip().startswith("!"):
        raise ValueError(f"{text!r} starts with !, but a glob cannot be negated. List what it should cover")
    return clean_glob(text)


def _path(text: str) -> str:
    """One file or folder in the repository; "." for the root."""
    if "*" in text or "?" in text:
        raise ValueError(f"{text!r} is a glob. Name one file or folder, such as web/node_modules")
    path = _glob(text.strip() or ".")
    if path == "~":
        raise ValueError("'~' leads out of the repository. Write a path relative to the root")
    if ".git" in path.casefold().split("/"):
        raise ValueError(f"{text!r} is git's own data. Name a part of the project instead")
    return "." if path == EVERYTHING else path


def _carried_path(text: str) -> str:
    if (path := _path(text)) == ".":
        raise ValueError("the whole repository cannot be carried. Name an ignored folder, such as .venv")
    return path


def _clean_check(check: Check) -> Check:
    if check.source:
        raise ValueError("a check has no `source`. It takes command, cwd, paths and results")
    results = _glob(check.results) if check.results.strip() else ""
    paths = tuple(map(_glob, check.paths))
    return Check(command=_command(check.command), cwd=_path(check.cwd), paths=paths, results=results)


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | dict) else value


def _as_table(check: object) -> object:
    if isinstance(check, str):
        return {"command": check}
    if isinstance(check, dict):
        return check | {"paths": _as_list(check.get("paths", ()))}
    if isinstance(check, Check):
        return check
    raise ValueError('a check is a command in quotes, or a table such as { command = "make", cwd = "web" }')


_Check = Annotated[Check, BeforeValidator(_as_table), AfterValidator(_clean_check)]
_Command = Annotated[str, AfterValidator(_command)]
_Carried = Annotated[str, AfterValidator(_carried_path)]
_Glob = Annotated[str, AfterValidator(_glob)]
_OneOrMany = BeforeValidator(_as_list)


class ProjectSettings(Table):
    """None leaves a setting to detection or to its default; an empty list means that there are none."""

    checks: Annotated[tuple[_Check, ...] | None, _OneOrMany] = None
    prepare: Annotated[tuple[_Command, ...] | None, _OneOrMany] = None
    carry: Annotated[tuple[_Carried, ...] | None, _OneOrMany] = None
    deny: Annotated[tuple[_Glob, ...], _OneOrMany] = ()
    tests: Annotated[tuple[_Glob, ...], _OneOrMany] = ()
    skip_checks: Annotated[tuple[_Command, ...], _OneOrMany] = ()


def parse_project(data: bytes | None, source: str = "remit.toml") -> ProjectSettings:
    if data is None:
        return ProjectSettings()
    table = parse_toml(data, source)
    if forbidden := [dotted((key,)) for key in table if key.lower() in _USER_ONLY_KEYS]:
        raise RemitError(
            f"{source}: a repository cannot set {', '.join(forbidden)}.\n"
            f"Move that to your own config.toml. This file takes only {', '.join(ProjectSettings.model_fields)}."
        )
    return validate(ProjectSettings, table, source)


def write_project(
    existing: bytes | None, checks: Sequence[Check], prepare: Sequence[str], carry: Sequence[str] = ()
) -> str:
    """The text of a `remit.toml` with these settings, and everything else from the existing file.

    An empty sequence leaves its setting as it is.
    """
    import tomlkit  # Slow to import, and only `remit init` writes.

    current = parse_project(existing)
    text = decode(existing or b"", "remit.toml")
    document = tomlkit.parse(re.sub(r"\r\n?", "\n", text) if text.strip() else _HEADER)

    def entry(check: Check) -> object:
        fields = check.model_dump(mode="json", exclude_defaults=True, exclude={"source"})
        table = tomlkit.inline_table()
        table.update(fields)
        return table if len(fields) > 1 else check.command

    def put(key: str, items: Sequence[object]) -> None:
        array = tomlkit.array()
        array.extend(items)
        document[key] = array.multiline(len(items) > 1)

    if checks and tuple(checks) != current.checks:
        put("checks", [entry(check) for check in checks])
    if prepare and tuple(prepare) != current.prepare:
        put("prepare", prepare)
    if not set(carry) <= set(current.carry or ()):
        put("carry", list(dict.fromkeys((*(current.carry or ()), *carry))))
    return document.as_string().replace("\n", "\r\n" if "\r\n" in text else "\n")
