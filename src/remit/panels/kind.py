"""A kind of panel, which is a TOML file: the shipped ones are in `kinds/`."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from remit.domain.errors import RemitError
from remit.domain.wording import headline
from remit.settings.table import Table
from remit.settings.toml import parse_toml
from remit.settings.validation import validate

MAX_MEMBERS, MAX_ROUNDS = 12, 3

Section = Literal["scores", "faults", "concessions", "evidence", "findings"]


class Round(Table):
    title: str = Field(min_length=1)
    task: str = Field(min_length=1)


class Judging(Table):
    task: str = ""
    sections: list[Section] = Field(default_factory=list)
    """What the judge's form holds, beside what every judgement does."""
    rank: Literal["scores", "faults", "evidence"] = "scores"
    heading: str = "Findings"
    most: int = Field(default=20, gt=0)
    located: bool = False
    """Each finding names a file and a line, which the host looks up."""


class Kind(Table):
    description: str = Field(min_length=1)
    rules: str = ""
    seats: Literal["roles", "options"] = "roles"
    roles: list[str] = Field(default_factory=list)
    seat: str = "Your viewpoint"
    """The words before a member's role or option."""
    members: int = Field(default=3, ge=1, le=MAX_MEMBERS)
    least_options: int = Field(default=0, ge=0)
    divide: str = ""
    """How the judge's model is to name the options, if the person gives none."""
    rounds: list[Round] = Field(min_length=1, max_length=MAX_ROUNDS)
    usual_rounds: int = Field(default=1, ge=1)
    ballot: bool = False
    """Members never see each other, and the host counts their votes."""
    tools: Literal["none", "read", "shell"] = "none"
    change: bool = False
    reproduce: bool = False
    simulated: bool = False
    words: int = Field(default=500, gt=0)
    seconds: float = Field(default=180, gt=0)
    tokens: int = Field(default=300_000, gt=0)
    judge: Judging = Field(default_factory=Judging)

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if self.usual_rounds > len(self.rounds):
            raise ValueError("usual_rounds is more than there are [[rounds]]")
        if self.reproduce and self.tools != "shell":
            raise ValueError('reproduce = true needs tools = "shell"')
        if self.seats == "options" and not (self.least_options or self.divide):
            raise ValueError('seats = "options" needs least_options or divide')
        if self.judge.rank != "scores" and self.judge.rank not in self.judge.sections:
            raise ValueError(f'to rank by {self.judge.rank}, add "{self.judge.rank}" to judge.sections')
        return self


def kind_files(user_folder: Path) -> dict[str, Path]:
    """Returns the files by name. The user's replace shipped ones of the same name."""
    folders = (Path(__file__).with_name("kinds"), user_folder / "panels")
    files = {file.stem: file for folder in folders for file in folder.glob("[!.]*.[tT][oO][mM][lL]")}
    return dict(sorted(files.items()))


def load_kind(name: str, user_folder: Path) -> Kind:
    """Loads a kind by its name, or by its file's path."""
    files = kind_files(user_folder)
    file = Path(name) if name.lower().endswith(".toml") else files.get(name)
    if file is None:
        raise RemitError(
            f"there is no kind of panel named {headline(name, 64)!r}.\n"
            f"Choose from {', '.join(files)}, or write your own in {user_folder / 'panels'}."
        )
    try:
        data = file.read_bytes()
    except OSError as error:
        raise RemitError(f"cannot read {file}: {error.strerror}.\nName a kind, or a file that describes one.") from None
    return validate(Kind, parse_toml(data, str(file)), str(file))
