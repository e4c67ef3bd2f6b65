"""The list of commands."""

from collections.abc import Callable
from itertools import chain
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from remit import __version__
from remit.cli.command import command
from remit.cli.commands import (
    backup,
    board,
    chat,
    check,
    demo,
    evals,
    mcp,
    memory,
    panel,
    plan,
    ratings,
    rehearse,
    review,
    run,
    serve,
    setup,
    show,
    ticket,
    tokens,
    verify,
)

# The sections of `remit --help`. Each command is a function, or a group of subcommands.
_SECTIONS: dict[str, tuple[Callable[..., Any] | typer.Typer, ...]] = {
    "Get started": (demo.demo, check.check, setup.doctor, rehearse.rehearse, setup.init, run.run),
    "Review the result": (show.show, review.diff, review.land, show.log, verify.verify, ticket.undo),
    "Steer a ticket": (ticket.answer, ticket.tell, ticket.stop, run.resume),
    "Ask, plan and decide": (chat.ask, plan.plan, panel.panel),
    "Work through many tickets": (
        run.add,
        show.list_,
        board.work,
        ticket.approve,
        board.edit,
        board.comment,
        board.retry,
        board.done,
    ),
    "Serve a team": (serve.serve, tokens.group, serve.triggers, serve.why, mcp.mcp),
    "Compare models and agents": (ratings.rate, ratings.stats, evals.group),
    "Maintain": (memory.group, setup.gc, backup.backup, backup.restore),
}


def _name(entry: Callable[..., Any] | typer.Typer) -> str:
    return str(entry.info.name) if isinstance(entry, typer.Typer) else entry.__name__.rstrip("_")


class _SectionedHelp(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for title, entries in _SECTIONS.items():
            with formatter.section(title):
                names = map(_name, entries)
                formatter.write_dl([(name.ljust(width), self.commands[name].get_short_help_str(95)) for name in names])


app = typer.Typer(
    cls=_SectionedHelp,
    help="Hand a coding task to AI agents, and get back only what you asked for, proven.",
    epilog="`remit COMMAND --help` has a command's options.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for entry in chain.from_iterable(_SECTIONS.values()):
    if isinstance(entry, typer.Typer):
        app.add_typer(entry)
    else:
        app.command(_name(entry))(command(entry))


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"remit {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass
