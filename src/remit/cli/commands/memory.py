"""`remit memory`: lasting preferences, used only with the user's consent."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from remit.cli.command import AsJson, RepoOption, command, load_app, print_json
from remit.domain.wording import printable

if TYPE_CHECKING:
    from remit.domain.memory import Memory

MemoryId = Annotated[str, typer.Argument(metavar="ID", help="A memory, such as M-1.")]

group = typer.Typer(
    name="memory",
    help="Keep preferences for later tasks. They grant nothing.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@group.command("list")
@command
def list_(as_json: AsJson = False) -> None:
    """List what is proposed, accepted and rejected."""
    memories = load_app().store.memories.all()
    if as_json:
        print_json([memory.model_dump() for memory in memories])
    else:
        print("\n".join(map(_line, memories)) or 'Nothing yet. Add a preference with: remit memory add "…"')


@group.command()
@command
def accept(id: MemoryId, as_json: AsJson = False) -> None:
    """Let agents use a proposed preference."""
    _print(_decide(id, "accepted"), as_json)


@group.command()
@command
def reject(id: MemoryId, as_json: AsJson = False) -> None:
    """Refuse a preference, so that it is neither used nor proposed again."""
    _print(_decide(id, "rejected"), as_json)


@group.command()
@command
async def add(
    words: Annotated[list[str], typer.Argument(metavar="TEXT")],
    repo: RepoOption = ".",
    everywhere: Annotated[bool, typer.Option("--all", "--global", help="For every repository.")] = False,
    as_json: AsJson = False,
) -> None:
    """Add a preference of your own, for this repository."""
    from remit.tickets.memories import add_memory

    _print(await add_memory(load_app(), " ".join(words), None if everywhere else repo), as_json)


@group.command()
@command
def forget(id: MemoryId, as_json: AsJson = False) -> None:
    """Delete a preference."""
    _print(load_app().store.memories.forget(id), as_json, "Forgotten: ")


def _decide(id: str, status: Literal["accepted", "rejected"]) -> "Memory":
    from remit.tickets.memories import decide_memory

    app = load_app()
    return decide_memory(app, id, status, app.user)


def _print(memory: "Memory", as_json: bool, lead: str = "") -> None:
    if as_json:
        print_json(memory.model_dump())
    else:
        print(lead + _line(memory))


def _line(memory: "Memory") -> str:
    return printable(f"{memory.id}  {memory.status:<8}  {memory.text}  ({memory.repo or 'all repositories'})")
