"""Commands for reviewing a ticket's change."""

import base64
import sys
from typing import Annotated

import typer

from remit.cli.command import AsJson, TicketId, load_app, print_json, print_progress


async def diff(id: TicketId, as_json: AsJson = False) -> None:
    """Print a ticket's whole change. Piped, it is a patch for `git apply`."""
    from remit.cli.views import screens
    from remit.cli.views.terminal import out
    from remit.tickets.review import whole_change

    app = load_app()
    ticket = app.store.ticket(id)
    id, change = ticket.id, await whole_change(app, ticket.id)
    if ticket.unfinished and (branch := ticket.outcomes[-1].branch):
        print_progress(f"This leaves out the follow-up that did not land. Its work is on {branch}.")
    patch = await change.repo.trees.patch(change.old, change.new) if change else b""
    if as_json:
        text = patch.decode(errors="replace")
        exact = {} if text.encode() == patch else {"diff_base64": base64.b64encode(patch).decode()}
        print_json({"id": id, "diff": text, **exact})
    elif not (change and patch):
        print_progress(f"{id} has changed nothing.")
    elif sys.stdout.isatty():
        out.print(screens.diff(await change.repo.trees.diff(change.old, change.new)))
    else:
        sys.stdout.buffer.write(patch)
        sys.stdout.flush()


async def land(
    id: TicketId,
    message: Annotated[str | None, typer.Option(metavar="TEXT", help="Another commit message.")] = None,
    as_json: AsJson = False,
) -> int:
    """Land work that waits for your approval.

    Exit status: 0 done, 1 failed or stopped, 2 nothing to approve, 3 waiting for you again, 130 interrupted.
    """
    from remit.cli.foreground import run_in_foreground
    from remit.tickets.review import approve_landing

    app = load_app()
    return await run_in_foreground(app, approve_landing(app, id, app.user, message).id, as_json, answered=True)
