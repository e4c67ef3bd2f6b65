"""`remit check`."""

from typing import TYPE_CHECKING, Annotated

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
    print_progress,
    requester,
)
from remit.cli.commands.task_options import many, task_from
from remit.domain.errors import RemitError

if TYPE_CHECKING:
    from remit.tickets.check.result import Checked


async def check(
    ref: Annotated[str, typer.Argument(metavar="[REF]", help="A branch, a tag or a commit.")] = "HEAD",
    target: Annotated[
        str | None,
        typer.Option(metavar="BRANCH", help="Or a commit. By default the remote's default branch, main or master."),
    ] = None,
    request: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What was asked for. The Manager then judges the change.")
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on a caveat.")] = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Write a summary for a pull request.")] = False,
    untrusted: Annotated[
        bool,
        typer.Option("--untrusted", help="For a stranger's change: nothing from [repos], no carried file, no hook."),
    ] = False,
    repo: RepoOption = ".",
    scope: Annotated[list[str] | None, many("--scope", "GLOB", "What may change. By default everything.")] = None,
    deny: Annotated[list[str] | None, many("--deny", "GLOB", "What may not change.")] = None,
    check: Annotated[
        list[str] | None, many("--check", "CMD", "Must pass. By default from the target's remit.toml, or detected.")
    ] = None,
    no_check: Annotated[bool, typer.Option("--no-check", help="Only the scope and the guards.")] = False,
    allow: Annotated[list[str] | None, many("--allow", "ACTION", "Grant what the result says is needed.")] = None,
    model: ModelOption = None,
    sandbox: SandboxOption = "auto",
    as_json: AsJson = False,
) -> int:
    """Put anyone's branch or commit through the gate.

    Scope, guards, the target's tests and the change's, and probes, in the sandbox. It changes nothing, and
    needs a model only with --request. Exit status: 0 it holds, 1 it does not, 2 could not start.
    """
    from remit.channels.forges import check_summary
    from remit.tickets.check.checker import Checker
    from remit.tickets.check.result import shown

    if markdown and as_json:
        raise RemitError("--markdown and --json both write to standard output.\nGive one of them.")
    try:
        if request is not None and not request.strip():
            raise RemitError("--request is empty.\nSay what was asked for, or leave the option out.")
        task = task_from(
            request or "",
            repo=repo,
            target=target,
            scope=scope,
            deny=deny,
            check=check,
            allow=allow,
            no_check=no_check,
            model=model,
            sandbox=sandbox,
        )
        app = load_app()
        checked = await Checker(app, task, requester(app), strict, untrusted, print_progress).check(ref)
    except RemitError as error:
        if markdown:
            print(check_summary.not_started(shown(str(error))))
        raise RemitError(shown(str(error))) from None
    if as_json:
        print_json(checked.model_dump(mode="json"))
    else:
        show(checked, aside=markdown)
    if markdown:
        print(check_summary.summary(checked))
    return DONE if checked.ok else FAILED


def show(checked: "Checked", *, aside: bool = False) -> None:
    """`aside` is for when standard output has another use."""
    from remit.cli.views.checked import ending
    from remit.cli.views.terminal import err, out

    (err if aside else out).print(ending(checked))
