"""`remit panel`: several agents on one question."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from remit.cli.command import DONE, AsJson, ModelOption, SandboxOption, load_app, print_json, requester
from remit.cli.commands.task_options import many
from remit.domain.errors import RemitError

Many = list[str] | None
Show = Literal["conclusion", "full"]

_KINDS = "debate, critique, vote, brainstorm, review, hypotheses, attack, research, premortem, users, or your own."


async def panel(
    kind: Annotated[str | None, typer.Argument(metavar="KIND", help=_KINDS)] = None,
    question: Annotated[str | None, typer.Argument(metavar="QUESTION")] = None,
    option: Annotated[Many, many("--option", "TEXT", "A choice, a theory, or a part to look into.")] = None,
    criterion: Annotated[Many, many("--criterion", "TEXT", "What the judge scores the options on.")] = None,
    constraint: Annotated[Many, many("--constraint", "TEXT", "What any answer must respect.")] = None,
    context: Annotated[list[Path] | None, many("--context", "FILE", "Background for every member.")] = None,
    change: Annotated[
        str | None, typer.Option(metavar="WHAT", help="To review or attack: a ticket, branch, commit, range or diff.")
    ] = None,
    members: Annotated[int | None, typer.Option(metavar="N", help="At most 12.")] = None,
    member: Annotated[
        Many, many("--member", "WHO", "The next member's PERSONA, provider:model, or both with @.")
    ] = None,
    role: Annotated[Many, many("--role", "TEXT", "A viewpoint, in place of the kind's own.")] = None,
    mcp: Annotated[Many, many("--mcp", "NAME", "An MCP server that members may use.")] = None,
    rounds: Annotated[int | None, typer.Option(metavar="N", help="At most 3.")] = None,
    timeout: Annotated[float | None, typer.Option(metavar="SECONDS", help="For each round.")] = None,
    words: Annotated[int | None, typer.Option(metavar="N", help="For each statement; 500 by default.")] = None,
    tokens: Annotated[int | None, typer.Option(metavar="N", help="For all members together.")] = None,
    show: Annotated[Show, typer.Option(help="Whether the statements are printed too.")] = "full",
    pause: Annotated[bool, typer.Option("--pause", help="Stop after each round, to add, ask or go on.")] = False,
    draft: Annotated[bool, typer.Option("--draft", help="Make a draft ticket of the result.")] = False,
    pick: Annotated[
        int | None, typer.Option(metavar="N", help="Make a draft ticket to go ahead with option N.")
    ] = None,
    check: Annotated[Many, many("--check", "CMD", "For the draft, as with `run`.")] = None,
    no_check: Annotated[bool, typer.Option("--no-check", help="For the draft, as with `run`.")] = False,
    resume: Annotated[str | None, typer.Option(metavar="ID", help="Carry on with a panel.")] = None,
    read: Annotated[str | None, typer.Option(metavar="ID", help="Print a panel, or a ticket's review panel.")] = None,
    kinds: Annotated[bool, typer.Option("--kinds", help="List the kinds, yours among them.")] = False,
    repo: Annotated[
        str | None, typer.Option(metavar="DIR", help="By default, the one that you are in, if any.")
    ] = None,
    model: ModelOption = None,
    sandbox: SandboxOption = "auto",
    as_json: AsJson = False,
) -> int:
    """Get independent views before a decision. A panel advises, and changes nothing.

    Exit status: 0 concluded, 1 failed or stopped, 2 could not start, 130 interrupted.
    """
    from remit.cli.panel_foreground import run_panel_in_foreground
    from remit.panels.request import PanelRequest
    from remit.panels.stored import read_panel_state
    from remit.tickets.panel_drafts import DraftRequest
    from remit.tickets.panels import open_panel

    request = PanelRequest(
        kind or "",
        question or "",
        options=option or (),
        criteria=criterion or (),
        constraints=constraint or (),
        context=context or (),
        roles=role or (),
        member_choices=member or (),
        servers=mcp or (),
        change=change,
        members=members,
        rounds=rounds,
        words=words,
        seconds=timeout,
        tokens=tokens,
        repo=repo,
        model=model,
        sandbox=sandbox,
    )
    if kinds:
        return _list_kinds(as_json)
    wants_draft = draft or pick is not None
    if (check or no_check) and not wants_draft:
        raise RemitError("--check and --no-check are for the draft ticket.\nAdd --draft, or leave them out.")
    if resume and read:
        raise RemitError("--resume and --read contradict each other.\nGive one of them.")
    id = resume or read
    if id and request != PanelRequest("", "", repo=repo):
        raise RemitError("a panel that has begun keeps its question and its options.\nLeave them out, or start anew.")
    if not id and (kind is None or question is None):
        raise RemitError(f'give a kind and a question, as in remit panel premortem "Ship on Friday".\nKinds: {_KINDS}')

    app, draft_request = load_app(), None
    if wants_draft:
        draft_request = DraftRequest(pick, repo or (id and app.store.ticket(id).order.repo), check or (), no_check)
        await draft_request.validate(app, read_panel_state(app.store, id).config.options if id else request.options)
    id = id or await open_panel(app, request, requester(app))
    return await run_panel_in_foreground(
        app, id, as_json, show == "full", pause=pause, only_read=bool(read), draft_request=draft_request
    )


def _list_kinds(as_json: bool) -> int:
    from remit.domain.wording import headline, printable
    from remit.panels.kind import kind_files, load_kind

    folder = load_app().home.config.parent
    rows = [(name, load_kind(name, folder).description, file) for name, file in kind_files(folder).items()]
    if as_json:
        print_json([{"name": name, "description": words, "file": str(file)} for name, words, file in rows])
    else:
        print(printable("\n".join(f"{name:<12} {headline(words, 100)}" for name, words, _ in rows)))
    return DONE
