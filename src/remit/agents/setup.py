"""Asks a model to propose a project's set-up, where the rules found none that works."""

import re
from collections.abc import Sequence

from pydantic import Field

from remit.agents.caller import fill_once
from remit.agents.function import Function
from remit.agents.manager import file_overview
from remit.agents.prompting import prompt, quoted, sections
from remit.agents.tokens import room_for_input, shortened
from remit.domain.wording import printable
from remit.git import Tree
from remit.models import Model
from remit.projects import ECOSYSTEMS, Project, installed_programs, is_manifest
from remit.projects.tree import read_text

_GUIDES = re.compile(r"(?i)(readme|contributing|install|building|hacking|develop\w*|testing)(\.(md|rst|txt))?|justfile")
_LOCK = re.compile(r"lock|\.sum$|shrinkwrap|\.npmrc|pip\.(conf|ini)|\.yarn")
_MAX_FILES = 20


class Setup(Function):
    """Say how the project is installed and checked."""

    name = "setup"

    prepare: list[str] = Field(default_factory=list)
    checks: list[str]
    carry: list[str] = Field(default_factory=list)


async def propose_setup(model: Model, project: Project, tree: Tree, failures: Sequence[str], tokens: int) -> Setup:
    """Raises BadArguments if the reply is not a usable form."""
    room = min(room_for_input(tokens), 40_000)
    paths = _setup_files(project)[:_MAX_FILES]
    files = (f"{path}:\n{quoted('file', shortened(read_text(tree, path), room // 2 // len(paths)))}" for path in paths)
    attempts = (quoted("failed_attempt", shortened(failure, room // 16)) for failure in failures)
    text = sections(
        quoted("files", shortened(file_overview(tree.paths), room // 8)),
        *files,
        f"Programs on this machine: {installed_programs()}",
        *attempts,
    )
    return await fill_once(model, Setup, prompt("setup"), printable(text))


def _setup_files(project: Project) -> list[str]:
    markers = {marker for ecosystem in ECOSYSTEMS for marker in ecosystem.markers}
    own = [path for path in project.files if path in markers or _GUIDES.fullmatch(path)]
    manifests = [path for path in project.files if is_manifest(path) and not _LOCK.search(path)]
    ci = [job.source for job in project.jobs]
    return list(dict.fromkeys([*own, *ci[:6], *sorted(manifests, key=lambda path: path.count("/"))]))
