"""Asks a model to propose a project's set-up, where the rules found none that works."""

from collections.abc import Sequence

from pydantic import Field

from remit.agents.caller import fill_once
from remit.agents.function import Function
from remit.agents.manager import file_overview
from remit.agents.prompting import prompt, quoted, sections
from remit.agents.tokens import room_for_input, shortened
from remit.domain.wording import printable
from remit.git import Tree
from remit.models import Models
from remit.projects import Project, installed_programs
from remit.projects.detection import setup_files
from remit.projects.tree import read_text

_MAX_FILES = 20


class Setup(Function):
    """Say how the project is installed and checked."""

    name = "setup"

    prepare: list[str] = Field(default_factory=list)
    checks: list[str]
    carry: list[str] = Field(default_factory=list)


async def propose_setup(models: Models, project: Project, tree: Tree, failures: Sequence[str], tokens: int) -> Setup:
    """Raises BadArguments if the reply is not a usable form."""
    room = min(room_for_input(tokens), 40_000)
    paths = setup_files(project)[:_MAX_FILES]
    files = (f"{path}:\n{quoted('file', shortened(read_text(tree, path), room // 2 // len(paths)))}" for path in paths)
    attempts = (quoted("failed_attempt", shortened(failure, room // 16)) for failure in failures)
    text = sections(
        quoted("files", shortened(file_overview(tree.paths), room // 8)),
        *files,
        f"Programs on this machine: {installed_programs()}",
        *attempts,
    )
    return await fill_once(models, "planner", Setup, prompt("setup"), printable(text))
