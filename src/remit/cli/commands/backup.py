"""Commands that save and restore all stored state."""

from pathlib import Path
from typing import Annotated

import typer

from remit.cli.command import AsJson, load_app, print_json
from remit.domain.wording import counted, printable

File = Annotated[Path, typer.Argument(metavar="FILE", show_default=False)]


def backup(file: File, as_json: AsJson = False) -> None:
    """Write all stored state to one file. Work may go on meanwhile."""
    from remit.tickets.backup import back_up

    _report(file, back_up(load_app(), file), "Saved {} to {}.", as_json)


def restore(file: File, as_json: AsJson = False) -> None:
    """Put a backup into an empty home."""
    from remit.tickets import backup

    _report(file, backup.restore(load_app(), file), "Restored {} from {}.", as_json)


def _report(file: Path, tickets: int, words: str, as_json: bool) -> None:
    if as_json:
        print_json({"file": str(file), "tickets": tickets})
    else:
        print(printable(words.format(counted(tickets, "ticket"), file)))
