"""The format of a suite's file: tasks, each with checks that its agents never see."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from remit.domain.errors import RemitError
from remit.domain.scope import EVERYTHING, clean_glob
from remit.settings.project import ProjectSettings
from remit.settings.table import Table
from remit.settings.text import check_task
from remit.settings.toml import parse_toml
from remit.settings.validation import validate

STARTER = "starter"


def _request(text: str) -> str:
    try:
        return check_task(text)
    except RemitError as error:
        raise ValueError(str(error).partition("\n")[0]) from None


def _command(text: str) -> str:
    if not text or "\0" in text:
        raise ValueError('write a command, such as "python -m unittest"')
    return text


def _glob(text: str) -> str:
    if "\\" in text:
        raise ValueError(f"{text!r} is a Windows path. Write it with forward slashes")
    return clean_glob(text)


def _path(text: str) -> str:
    if (path := _glob(text)) == EVERYTHING or ".git" in path.casefold().split("/"):
        raise ValueError(f"{text!r} is not a file of the project")
    return path


def _files(files: dict[str, str]) -> dict[str, str]:
    named = {_path(path): content for path, content in files.items()}
    folders = {str(folder) for path in named for folder in PurePosixPath(path).parents}
    if clash := next((path for path in named if path in folders), None):
        raise ValueError(f"{clash!r} is a folder. Name a file in it")
    return named


def _quoted_paths(files: object) -> object:
    """TOML reads a.py = "…" as a table called a."""
    if isinstance(files, dict) and any(isinstance(content, dict) for content in files.values()):
        raise ValueError('put each path in quotes, as in "src/cart.py" = "its text"')
    return files


_OneOrMany = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Globs = Annotated[tuple[Annotated[str, AfterValidator(_glob)], ...], _OneOrMany]
Verbatim = Annotated[str, StringConstraints(strip_whitespace=False)]
Files = Annotated[dict[str, Verbatim], BeforeValidator(_quoted_paths), AfterValidator(_files)]
Revision = Annotated[str, Field(min_length=1)]
# No `network`: with it, an agent could download the later history.
Allowed = Literal["edit_tests", "edit_dependencies", "edit_ci", "edit_policy", "known_failures"]


class Hidden(Table):
    checks: Annotated[tuple[Annotated[str, AfterValidator(_command)], ...], _OneOrMany]
    files: Files = Field(default_factory=dict)
    paths: Globs | None = None
    """What a correct solution may change, besides tests. By default, what the solution changes."""

    @model_validator(mode="after")
    def _has_a_check(self) -> Self:
        if not self.checks:
            raise ValueError("checks is empty. Give a command that fails until the task is solved")
        return self


class Solution(Table):
    commit: Revision | None = None
    files: Files = Field(default_factory=dict)

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not (self.commit or self.files):
            raise ValueError("give its commit or its files, or take it out")
        return self


class Task(ProjectSettings):
    """A task may set anything that `remit.toml` can. The rest comes from the `remit.toml` of its base commit."""

    request: Annotated[str, AfterValidator(_request)]
    repo: Annotated[str, Field(min_length=1)] | None = None
    base: Revision | None = None
    files: Files = Field(default_factory=dict)
    scope: Globs = ()
    allow: Annotated[tuple[Allowed, ...], _OneOrMany] = ()
    hidden: Hidden
    solution: Solution | None = None

    @model_validator(mode="after")
    def _has_repo_or_files(self) -> Self:
        if bool(self.repo) == bool(self.files):
            raise ValueError("give either repo and base, or the files of a small repository")
        if bool(self.repo) != bool(self.base):
            raise ValueError("base is missing. Add the commit to start from" if self.repo else "base needs a repo")
        if self.solution and self.solution.commit and not self.repo:
            raise ValueError("solution.commit needs a repo. Give solution.files instead")
        return self


class _File(Table):
    tasks: dict[str, Task]


@dataclass(frozen=True)
class Suite:
    file: Path
    tasks: dict[str, Task]

    @classmethod
    def load(cls, given: str) -> Self:
        file = Path(given).expanduser()
        if given == STARTER and not file.is_file():
            file = Path(__file__).with_name(f"{STARTER}.toml")
        try:
            data = parse_toml(file.read_bytes(), given)
        except OSError as error:
            raise RemitError(
                f"cannot read the suite {given}: {error.strerror}.\n"
                f"Name a suite's file, build one with `remit eval mine`, or try `remit eval {STARTER}`."
            ) from None
        if not data or data.get("tasks") == {} or isinstance(data.get("tasks"), list):
            raise RemitError(f"{given} holds no task by name.\nA task starts with a line such as [tasks.my-task].")
        tasks = validate(_File, data, given).tasks
        if invalid := [name for name in tasks if not re.fullmatch(r"\w[\w .-]{0,79}", name)]:
            raise RemitError(f"{given}: {invalid[0][:80]!r} cannot name a task. Use letters, digits and dashes.")
        return cls(file.resolve(), tasks)

    @property
    def name(self) -> str:
        return self.file.stem
