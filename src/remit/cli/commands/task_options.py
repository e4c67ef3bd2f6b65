"""The options that `run` and `add` share."""

import functools
import inspect
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from remit.cli.command import ModelOption, RepoOption, SandboxOption
from remit.domain.errors import RemitError

if TYPE_CHECKING:
    from remit.tickets.task import Task


def with_task_options(function: Callable[..., Awaitable[int | None]]) -> Callable[..., Awaitable[int | None]]:
    """Give a command these options in place of its first parameter, which gets the Task that they make."""
    shared = inspect.signature(task_from).parameters
    _, *own = inspect.signature(function).parameters.values()

    @functools.wraps(function)
    async def wrapped(**arguments: Any) -> int | None:
        return await function(task_from(**{name: arguments.pop(name) for name in shared}), **arguments)

    parameters = [*shared.values(), *own]
    wrapped.__dict__["__signature__"] = inspect.Signature(parameters)
    wrapped.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapped


def many(name: str, metavar: str, help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(name, metavar=metavar, help=f"{help} Repeats.")
    return option


def task_from(
    task: Annotated[str | None, typer.Argument(metavar="TASK", help="What you want, in your own words.")] = None,
    file: Annotated[
        Path | None, typer.Option(metavar="F", help="Read the task from a file; - is standard input.")
    ] = None,
    attach: Annotated[list[Path] | None, many("--attach", "FILE", "A screenshot or a log.")] = None,
    repo: RepoOption = ".",
    target: Annotated[str | None, typer.Option(metavar="BRANCH", help="By default, the one checked out.")] = None,
    scope: Annotated[
        list[str] | None, many("--scope", "GLOB", "What may change. By default the Manager decides.")
    ] = None,
    deny: Annotated[list[str] | None, many("--deny", "GLOB", "What may not change.")] = None,
    check: Annotated[
        list[str] | None, many("--check", "CMD", "Must pass. By default from remit.toml, or detected.")
    ] = None,
    allow: Annotated[
        list[str] | None,
        many(
            "--allow",
            "ACTION",
            "edit_tests, edit_dependencies, edit_ci, edit_policy, known_failures, flagged_files or network.",
        ),
    ] = None,
    no_check: Annotated[bool, typer.Option("--no-check", help="Land unchecked work.")] = False,
    deliver: Annotated[
        Literal["merge", "branch", "pr", "report"],
        typer.Option(help="Land it; a branch; a pull request; or only read."),
    ] = "merge",
    land: Annotated[
        Literal["auto", "ask", "clean"] | None,
        typer.Option(help="Land what passes; ask first; or ask only if it has a caveat."),
    ] = None,
    best_of: Annotated[
        int | None, typer.Option(metavar="N", help="Make N independent attempts, and land the best.")
    ] = None,
    contender: Annotated[list[str] | None, many("--contender", "REF", "For --best-of: a model, or agent:NAME.")] = None,
    coder: Annotated[bool, typer.Option("--coder", help="Skip the Manager. Scope and checks still hold.")] = False,
    template: Annotated[
        str | None, typer.Option(metavar="NAME", help="migration, feature, test-coverage, or one of your own.")
    ] = None,
    review: Annotated[bool, typer.Option("--review", help="Have a review panel read it before the verdict.")] = False,
    reviewer: Annotated[
        str | None, typer.Option(metavar="PERSONA", help="Have qa or reviewer try the finished work, in a browser too.")
    ] = None,
    model: ModelOption = None,
    agent: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="An outside Executor: claude, codex, gemini, opencode, or from [agents]."),
    ] = None,
    sandbox: SandboxOption = "auto",
) -> "Task":
    from remit.domain.actions import actions_named
    from remit.settings.text import read_task
    from remit.tickets.attachments import read_upload
    from remit.tickets.task import Task

    if (task is None) == (file is None):
        raise RemitError('give the task once: in quotes, as in remit run "Fix the login", or with --file.')
    return Task(
        request=read_task(file) if file else task or "",
        attachments=list(map(read_upload, attach or ())),
        repo=repo,
        target=target,
        scope=scope or (),
        deny=deny or (),
        checks=check or (),
        allow=actions_named(allow or ()),
        no_check=no_check,
        deliver=deliver,
        land=land,
        best_of=best_of,
        contenders=contender or (),
        mode="coder" if coder else "manager",
        template=template,
        reviewer=reviewer,
        review_panel=review,
        model=model,
        agent=agent,
        sandbox=sandbox,
    )
