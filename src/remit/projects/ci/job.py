"""A CI job, in the same shape whichever service runs it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from remit.projects.tree import Tree, read_text

_MAX_SIZE = 200_000


@dataclass(frozen=True)
class JobStep:
    script: str = ""
    action: str = ""
    """A GitHub action's name or a pre-commit hook's id, in place of a script."""
    cwd: str = "."
    env: Mapping[str, str] = field(default_factory=dict)
    left_out: str = ""
    """Why no check may be taken from it."""
    pin: str = ""
    """The tool and version that a hook names, as `tool==version`."""
    inputs: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Job:
    source: str
    steps: tuple[JobStep, ...]


def unreadable(source: str) -> Job:
    return Job(source, (JobStep(action="every step", left_out="the file is not valid YAML of its kind"),))


def read_yaml(tree: Tree, path: str) -> dict[str, Any]:
    """Read a YAML mapping. Every scalar stays a string, and tags such as GitLab's `!reference` are ignored."""
    import yaml

    text = read_text(tree, path)
    try:
        return table(yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)) if len(text) < _MAX_SIZE else None)
    except (yaml.YAMLError, ValueError, RecursionError):
        return {}


def table(value: object) -> dict[str, Any]:
    """Return the value as a mapping, with what `<<` merges into it."""
    if not isinstance(value, dict):
        return {}
    merged = {key: item for base in items(value.get("<<")) if isinstance(base, dict) for key, item in base.items()}
    return {key: item for key, item in (merged | value).items() if key != "<<"}


def items(value: object) -> list[Any]:
    return value[:200] if isinstance(value, list) else [value] if value else []


def text(value: object) -> str:
    return value if isinstance(value, str) else ""


def variables(*tables: object) -> dict[str, str]:
    pairs = (pair for mapping in tables for pair in table(mapping).items())
    return {name: text(value) for name, value in pairs if re.fullmatch(r"[A-Za-z_]\w*", name)}
