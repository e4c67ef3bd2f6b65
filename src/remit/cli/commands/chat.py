"""`remit ask`: read-only chat about a repository."""

import sys
from typing import Annotated

import typer

from remit.cli.command import DONE, AsJson, ModelOption, RepoOption, SandboxOption, load_app, requester
from remit.domain.errors import RemitError


async def ask(
    question: Annotated[str | None, typer.Argument(metavar="QUESTION")] = None,
    repo: RepoOption = ".",
    continue_last: Annotated[
        bool, typer.Option("--continue", "-c", help="Follow up on this repository's last chat.")
    ] = False,
    follow_up: Annotated[str | None, typer.Option(metavar="ID", help="Follow up on this chat.")] = None,
    model: ModelOption = None,
    sandbox: SandboxOption = "auto",
    as_json: AsJson = False,
) -> int:
    """Ask about a repository. Nothing is written.

    In a terminal it goes on asking for follow-ups, until an empty line.
    """
    from remit.cli.foreground import run_in_foreground
    from remit.cli.prompt import prompt
    from remit.tickets import messages
    from remit.tickets.opening import open_ticket
    from remit.tickets.task import FOREGROUND, Task

    app = load_app()
    interactive = bool(sys.stdin and sys.stdin.isatty()) and not as_json
    id = follow_up or (messages.last_chat(app, await app.repository(repo)) if continue_last else None)
    if question is None and not interactive:
        raise RemitError('give the question, as in remit ask "Where are passwords checked?"')
    words = await prompt("Ask") if question is None else question
    while words is not None:
        if id:
            messages.follow_up_chat(app, id, words, app.user)
        else:
            task = Task(words, repo, mode="chat", deliver="report", model=model, sandbox=sandbox)
            id = (await open_ticket(app, task, requester(app), FOREGROUND, require_models=True)).id
        if (status := await run_in_foreground(app, id, as_json)) != DONE or not interactive:
            return status
        words = (await prompt("\nFollow up") or "").strip() or None
    return DONE
