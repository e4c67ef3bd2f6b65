"""The list of commands."""

from typing import Annotated

import typer

from remit import __version__
from remit.cli.command import command
from remit.cli.commands import (
    acting,
    board,
    chat,
    demo,
    evals,
    mcp,
    memory,
    panel,
    plan,
    ratings,
    reading,
    rehearse,
    running,
    services,
    setup,
    tokens,
)

app = typer.Typer(
    help="Hand a coding task to AI agents, and get back only what you asked for, proven.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)

_COMMANDS = (
    *(running.run, running.resume, chat.ask),
    *(plan.plan, running.add, board.work, board.edit, board.comment, board.done, board.retry),
    *(services.serve, services.triggers, services.why, mcp.mcp),
    panel.panel,
    *(reading.list_, reading.show, reading.log),
    *(acting.answer, acting.tell, acting.approve, acting.stop, acting.undo, acting.verify, acting.gc),
    *(ratings.rate, ratings.stats),
    *(rehearse.rehearse, setup.init, setup.doctor, demo.demo),
)
for function in _COMMANDS:
    app.command(function.__name__.rstrip("_"))(command(function))
for group in (memory.group, tokens.group, evals.group):
    app.add_typer(group)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"remit {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass
