"""`remit eval`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from remit.cli.command import (
    DONE,
    FAILED,
    INTERRUPTED,
    WAITING,
    AsJson,
    RepoOption,
    SandboxOption,
    command,
    load_app,
    print_json,
)
from remit.cli.commands.task_options import many
from remit.domain.errors import RemitError

SuiteArgument = Annotated[str, typer.Argument(metavar="SUITE", help="A suite's file, or starter for Remit's own.")]
Names = list[str] | None
TaskOption = Annotated[Names, many("--task", "NAME", "Only this task.")]
Slots = Annotated[int, typer.Option(metavar="N", min=1, max=256, help="Trials at one time.")]


class _RunsByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        named = not args or args[0] in (*self.commands, "-h", "--help")
        return super().parse_args(ctx, args if named else ["run", *args])


group = typer.Typer(
    name="eval",
    cls=_RunsByDefault,
    help="Compare models and agents on tasks with hidden checks.\n\n`remit eval SUITE` is `remit eval run SUITE`.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@group.command()
@command
async def run(
    suite: SuiteArgument,
    model: Annotated[Names, many("--model", "REF", "provider:model, for every role.")] = None,
    executor: Annotated[Names, many("--executor", "REF", "A model for the Executor alone.")] = None,
    agent: Annotated[
        Names, many("--agent", "NAME", "An outside agent as the Executor, or remit for Remit's own.")
    ] = None,
    repeats: Annotated[int, typer.Option(metavar="N", min=1, max=1_000, help="Trials of each task by each.")] = 1,
    task: TaskOption = None,
    slots: Slots = 2,
    html: Annotated[Path | None, typer.Option(metavar="F", help="Where to write the report, with its plots.")] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Delete all of this suite's earlier results.")] = False,
    sandbox: SandboxOption = "auto",
    as_json: AsJson = False,
) -> int:
    """Run a suite through the usual gate, on copies. The same command carries on after an interruption.

    Exit status: 0 every trial has a result, 2 could not start, 3 some are unfinished, 130 interrupted.
    """
    import asyncio

    from remit.cli.views import eval_screens
    from remit.cli.views.live import print_status
    from remit.cli.views.terminal import out
    from remit.evals.cases import find_cases
    from remit.evals.contenders import make_contenders
    from remit.evals.evaluation import Evaluation
    from remit.evals.page import page
    from remit.evals.report import Report
    from remit.evals.suite import Suite
    from remit.evals.suite_folder import SuiteFolder

    if html and (html.suffix.lower() not in (".html", ".htm") or html.is_dir() or not html.parent.is_dir()):
        raise RemitError(f"--html: the report cannot go to {html}.\nName an .html file, in a folder that exists.")
    app, loaded = load_app(), Suite.load(suite)
    cases = await find_cases(app, loaded, task or ())
    contenders = make_contenders(app, model or (), executor or (), agent or ())
    suite_folder = SuiteFolder(app, loaded, cases, sandbox, html)
    evaluation = Evaluation(suite_folder, cases, contenders, repeats, slots, print_status)
    status = DONE
    with suite_folder.locked(fresh=fresh):
        try:
            await evaluation.run()
        except asyncio.CancelledError:
            status = INTERRUPTED
        report = Report.of(loaded.name, evaluation)
        html = html or suite_folder.folder / "report.html"
        html.write_text(page(report), encoding="utf-8")
    if as_json:
        print_json(report.model_dump(mode="json") | {"html": str(html), "home": str(suite_folder.folder)})
    else:
        out.print(eval_screens.report(report, html, suite_folder.folder))
    return status or (WAITING if report.unfinished else DONE)


@group.command()
@command
async def check(
    suite: SuiteArgument,
    task: TaskOption = None,
    slots: Slots = 2,
    sandbox: SandboxOption = "auto",
    as_json: AsJson = False,
) -> int:
    """See that each task's hidden checks fail at its base and pass with its solution. Needs no model.

    Exit status: 0 every task is sound, 1 one is not.
    """
    from remit.cli.views import eval_screens
    from remit.cli.views.live import print_status
    from remit.cli.views.terminal import out
    from remit.evals.cases import find_cases
    from remit.evals.contenders import Contender
    from remit.evals.evaluation import Evaluation
    from remit.evals.suite import Suite
    from remit.evals.suite_folder import SuiteFolder

    app, loaded = load_app(), Suite.load(suite)
    cases = await find_cases(app, loaded, task or ())
    suite_folder = SuiteFolder(app, loaded, cases, sandbox)
    evaluation = Evaluation(suite_folder, cases, [Contender("", app.settings)], 1, slots, print_status)
    with suite_folder.locked():
        found = await evaluation.prove(cases)
    findings = {case.name: eval_screens.finding(case, found[case.name]) for case in cases}
    if as_json:
        print_json([{"task": name, **finding.model_dump()} for name, finding in findings.items()])
    else:
        out.print(eval_screens.findings(findings))
    return DONE if all(finding.ok for finding in findings.values()) else FAILED


@group.command()
@command
async def mine(
    repo: RepoOption = ".",
    out: Annotated[Path, typer.Option(metavar="F", help="The suite's file, which must be new.")] = Path("suite.toml"),
    start: Annotated[str, typer.Option("--from", metavar="COMMIT", help="The newest commit to look at.")] = "HEAD",
    commits: Annotated[int, typer.Option(metavar="N", min=1, max=10**9, help="How many to look at.")] = 300,
    tasks: Annotated[int, typer.Option(metavar="N", min=1, help="Stop at this many tasks.")] = 20,
    check: Annotated[Names, many("--check", "CMD", "Runs the tests. By default from remit.toml, or detected.")] = None,
    sandbox: SandboxOption = "auto",
    as_json: AsJson = False,
) -> int:
    """Build a suite from a repository's history: commits whose tests fail before them and pass after.

    Needs no model. Exit status: 0 a suite was written, 1 no commit makes a task.
    """
    from contextlib import aclosing

    from remit.cli.views import eval_screens, terminal
    from remit.cli.views.live import print_status
    from remit.domain.check import Check
    from remit.evals.mining import MinedTask, Miner, SkippedCommit, repo_path_for, suite_text

    if out.exists() or not out.parent.is_dir():
        raise RemitError(f"--out: {out} {'exists' if out.exists() else 'is in no folder'}.\nName a new file.")
    if not all(map(str.strip, check or ())):
        raise RemitError('--check is empty.\nGive it a command, as in --check "pytest -q".')
    app = load_app()
    repository = await app.repository(repo)
    name = repo if repo in app.settings.repos else repo_path_for(out, repository)
    miner = Miner(app, repository, [Check(command=command) for command in check or ()], sandbox)
    found: list[MinedTask] = []
    skipped: list[SkippedCommit] = []
    async with aclosing(miner.mine(start, commits)) as history:
        async for commit in history:
            if not isinstance(commit, MinedTask):
                skipped.append(commit)
                continue
            found.append(commit)
            # At once, so that an interruption keeps what was found.
            out.write_text(suite_text(found, name), encoding="utf-8")
            print_status(f"[{len(found)}/{tasks}] {commit.name}")
            if len(found) == tasks:
                break
    if as_json:
        names = [commit.name for commit in found]
        print_json({"suite": str(out) if found else None, "tasks": names, "skipped": list(map(asdict, skipped))})
    else:
        terminal.out.print(eval_screens.mined(len(found), skipped, out))
    return DONE if found else FAILED
