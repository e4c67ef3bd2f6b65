"""Commands for reviewing a ticket's change."""

import sys
from typing import Annotated

import typer

from remit.cli.command import AsJson, TicketId, load_app, print_json


async def diff(id: TicketId, as_json: AsJson = False) -> None:
    """Print a ticket's whole change, as a patch."""
    from remit.tickets.review import patch_of

    patch = await patch_of(load_app(), id)
    if as_json:
        print_json({"id": id, "diff": patch.decode(errors="replace")})
    else:
        sys.stdout.buffer.write(patch)


async def land(
    id: TicketId,
    message: Annotated[str | None, typer.Option(metavar="TEXT", help="Another commit message.")] = None,
    as_json: AsJson = False,
) -> int:
    """Land work that waits for your approval."""
    from remit.cli.foreground import run_in_foreground
    from remit.tickets.review import approve_landing

    app = load_app()
    return await run_in_foreground(app, approve_landing(app, id, app.user, message).id, as_json)
