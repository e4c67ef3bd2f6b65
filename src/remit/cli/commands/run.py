"""Commands that open a ticket, or take one to its end in the foreground."""

from typing import TYPE_CHECKING, Annotated

import typer

from remit.cli.command import AsJson, ModelOption, TicketId, load_app, print_ticket, requester
from remit.cli.commands.task_options import many, with_task_options

if TYPE_CHECKING:
    from remit.tickets.task import Task


@with_task_options
async def run(task: "Task", as_json: AsJson = False) -> int:
    """Take one task to its end.

    Exit status: 0 done, 1 failed or stopped, 2 could not start, 3 waiting for you, 130 interrupted.
    """
    from remit.cli.foreground import run_in_foreground
    from remit.intake.addresses import with_issues
    from remit.tickets.opening import open_ticket
    from remit.tickets.task import FOREGROUND

    app = load_app()
    ticket = await open_ticket(app, await with_issues(app, task), requester(app), FOREGROUND, require_models=True)
    return await run_in_foreground(app, ticket.id, as_json)


@with_task_options
async def add(
    task: "Task",
    after: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A ticket that must land first. Repeats.")
    ] = None,
    priority: Annotated[int, typer.Option(metavar="N", help="A higher one runs first.")] = 0,
    assignee: Annotated[str, typer.Option(metavar="NAME", help="A person's tickets are never taken.")] = "agent",
    as_json: AsJson = False,
) -> None:
    """Put a ticket on the board, for `remit work`."""
    from remit.intake.addresses import with_issues
    from remit.tickets.board import assignee_named
    from remit.tickets.opening import open_ticket
    from remit.tickets.task import Scheduling

    app = load_app()
    ticket = await open_ticket(
        app, await with_issues(app, task), requester(app), Scheduling(after or (), priority, assignee_named(assignee))
    )
    print_ticket(ticket, as_json, f"{ticket.id} is on the board.")


async def resume(
    id: TicketId,
    check: Annotated[list[str] | None, many("--check", "CMD", "Must pass, in place of its checks so far.")] = None,
    model: ModelOption = None,
    allow: Annotated[list[str] | None, many("--allow", "ACTION", "A further grant, as for run.")] = None,
    as_json: AsJson = False,
) -> int:
    """Carry on with a ticket that waits, was stopped or failed."""
    from remit.cli.foreground import run_in_foreground
    from remit.domain.actions import actions_named
    from remit.tickets import resuming

    app = load_app()
    if changes := resuming.Changes(check or (), model, actions_named(allow or ())):
        resuming.resume(app, id, app.user, changes, foreground=True)
    if app.store.ticket(id).order.mode == "panel":
        from remit.cli.panel_foreground import run_panel_in_foreground

        return await run_panel_in_foreground(app, id, as_json)
    return await run_in_foreground(app, id, as_json, answered=bool(changes))
