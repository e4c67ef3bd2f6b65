"""`remit plan`: from a specification to draft tickets."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from remit.cli.command import (
    DONE,
    FAILED,
    AsJson,
    ModelOption,
    RepoOption,
    SandboxOption,
    load_app,
    print_json,
    requester,
)
from remit.cli.commands.task_options import many, task_from
from remit.domain.errors import RemitError
from remit.domain.wording import printable

if TYPE_CHECKING:
    from remit.app import App
    from remit.domain.ticket import Ticket
    from remit.tickets.task import Task

Many = list[str] | None


async def plan(
    file: Annotated[Path, typer.Argument(metavar="SPEC_FILE", help="The specification; - is standard input.")],
    repo: RepoOption = ".",
    target: Annotated[str | None, typer.Option(metavar="BRANCH", help="By default, the one checked out.")] = None,
    scope: Annotated[Many, many("--scope", "GLOB", "The most that any ticket may change.")] = None,
    deny: Annotated[Many, many("--deny", "GLOB", "What no ticket may change.")] = None,
    check: Annotated[Many, many("--check", "CMD", "For every ticket, in place of the repository's checks.")] = None,
    allow: Annotated[Many, many("--allow", "ACTION", "Granted to every ticket, as for `run`.")] = None,
    deliver: Annotated[
        Literal["merge", "branch"], typer.Option(help="Land each ticket, or leave it on a branch.")
    ] = "merge",
    reviewer: Annotated[
        str | None, typer.Option(metavar="PERSONA", help="Reviews every ticket. By default the Planner picks some.")
    ] = None,
    jira: Annotated[
        bool, typer.Option("--jira", help="File the drafts as Jira issues. The same command again carries on.")
    ] = False,
    model: ModelOption = None,
    sandbox: SandboxOption = "auto",
    as_json: AsJson = False,
) -> int:
    """Turn a specification into draft tickets or Jira issues.

    Start the drafts with `remit approve --all`.
    Exit status: 0 drafted, 1 failed or stopped, 2 could not start, 3 waiting, 130 interrupted.
    """
    from remit.domain.documents import board_documents
    from remit.run.jobs.plan import drafts_of

    task = task_from(
        _read_specification(file),
        repo=repo,
        target=target,
        scope=scope,
        deny=deny,
        check=check,
        allow=allow,
        deliver=deliver,
        reviewer=reviewer,
        model=model,
        sandbox=sandbox,
    )
    app = load_app()
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        id, status = await (_plan_for_jira if jira else _plan)(app, replace(task, mode="plan"))
    if as_json:
        print_json(board_documents(drafts_of(app, id), app.store.tickets()) if status == DONE else [])
    return status


async def _plan(app: "App", task: "Task", shown: "Callable[[Ticket], Ticket] | None" = None) -> tuple[str, int]:
    from remit.cli.foreground import run_in_foreground
    from remit.tickets.opening import open_ticket
    from remit.tickets.task import FOREGROUND

    id = (await open_ticket(app, task, requester(app), FOREGROUND, require_models=True)).id
    return id, await run_in_foreground(app, id, as_json=False, shown=shown)


async def _plan_for_jira(app: "App", task: "Task") -> tuple[str, int]:
    from remit.channels.trackers.jira.filing import earlier_plan, filing_for
    from remit.tickets.opening import opening_event

    opened = await opening_event(app, task, requester(app))
    async with filing_for(app, opened.order.repo) as filing:
        earlier = earlier_plan(app, opened)
        id, status = (earlier, DONE) if earlier else await _plan(app, task, _without_approval)
        if status != DONE:
            return id, status
        if earlier:
            print(f"{id} is the plan for this specification already (remit show {id}).")
        try:
            print(printable(await filing.file(id, is_new=not earlier)))
        except RemitError as error:
            advice = f"Plan {id} is kept. The same command files what is missing, and nothing twice."
            print(f"error: {printable(str(error))}\n{advice}", file=sys.stderr)
            return id, FAILED
    return id, DONE


def _without_approval(plan: "Ticket") -> "Ticket":
    """A report's last paragraph says how to approve the drafts here, and these are approved in Jira."""
    return plan.model_copy(update={"report": plan.report and plan.report.rpartition("\n\n")[0]})


def _read_specification(file: Path) -> str:
    from remit.settings.text import read_task

    try:
        return read_task(file)
    except RemitError as error:
        cause, _, advice = str(error).replace("the task", "the specification").rpartition("\n")
        if "--file" in advice or "remit run" in advice:
            advice = "Name a text file that says what to build, as in: remit plan SPEC.md"
        raise RemitError(f"{cause}\n{advice}") from None
