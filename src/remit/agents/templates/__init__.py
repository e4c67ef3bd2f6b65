"""Templates: acceptance criteria, checks and guidance for one kind of task. The shipped ones are in this folder."""

from dataclasses import dataclass
from pathlib import Path

from remit.domain.check import Check
from remit.domain.errors import RemitError
from remit.domain.wording import headline, listed, printable
from remit.projects import Tree
from remit.settings.front_matter import Keys, MarkdownFile, files_in_folder, files_in_tree
from remit.settings.project import ProjectSettings
from remit.settings.validation import validate

_KEYS: Keys = {"name": "text", "description": "text", "acceptance": "list", "checks": "yaml"}


@dataclass(frozen=True)
class Template:
    name: str
    description: str
    acceptance: tuple[str, ...]
    checks: tuple[Check, ...]
    guidance: str
    """Markdown for the Executor."""


def template_files(target: Tree, user_folder: Path) -> list[MarkdownFile]:
    """`target` is the target branch's tree, so that an agent cannot write its own template."""
    return [
        *files_in_tree(target.paths, target.read, ".remit/templates"),
        *files_in_folder(user_folder / "templates"),
        *files_in_folder(Path(__file__).parent),
    ]


def load_template(name: str, target: Tree, user_folder: Path) -> Template:
    files = template_files(target, user_folder)
    wanted = name.strip().casefold().removesuffix(".md")
    if file := next((file for file in files if file.stem.casefold() == wanted), None):
        return _read(file)
    raise RemitError(
        f"there is no template named {headline(printable(name), 64)!r}.\n"
        f"Choose one of: {listed(sorted({file.stem for file in files}), most=200)}. "
        f"Your own go in {user_folder / 'templates'}, or are committed in .remit/templates."
    )


def _read(file: MarkdownFile) -> Template:
    document = file.parse(_KEYS)
    if unknown := next((key for key in document.lines if key not in _KEYS), None):
        raise RemitError(
            f"{document.location(unknown)}: a template cannot set {unknown}.\n"
            f"It takes only {', '.join(_KEYS)}. Give paths with --scope, and actions with --allow."
        )
    # The checks follow the same rules as those in `remit.toml`.
    project = validate(ProjectSettings, {"checks": document.values.get("checks") or []}, document.location("checks"))
    acceptance, checks = tuple(document.texts("acceptance")), project.checks or ()
    if not (acceptance or checks or document.body):
        raise RemitError(
            f"{file.source}, line 1: the template is empty.\n"
            "Give it acceptance, checks, or guidance below the second ---."
        )
    return Template(file.stem, document.text("description"), acceptance, checks, document.body)
