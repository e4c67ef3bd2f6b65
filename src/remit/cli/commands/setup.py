"""`remit init`, `remit doctor` and `remit gc`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from remit.cli.command import DONE, FAILED, AsJson, RepoOption, SandboxOption, load_app, print_json, print_progress
from remit.domain.wording import printable, visible

if TYPE_CHECKING:
    from remit.settings.project import ProjectSettings


async def init(
    repo: RepoOption = ".",
    check: Annotated[list[str] | None, typer.Option(metavar="CMD", help="Write this check instead. Repeats.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Run what a model proposes without asking.")] = False,
    sandbox: SandboxOption = "auto",
    as_json: AsJson = False,
) -> None:
    """Work out how to install and check, and write remit.toml.

    The set-up is proven on a clean checkout.
    Where the usual rules fail and a model is set, it is asked, up to three times.
    """
    from remit.cli.prompt import prompt
    from remit.cli.views import screens
    from remit.cli.views.terminal import out
    from remit.onboarding.init import Initializer
    from remit.tickets.task import Task

    async def approve(proposed: "ProjectSettings") -> bool:
        commands = [("prepare", command) for command in proposed.prepare or ()] + [
            ("check", command) for command in proposed.checks or ()
        ]
        where = "with no sandbox" if sandbox == "none" else "in the sandbox, and `prepare` has network"
        print_progress(f"A model proposes these commands. They run {where}:")
        print_progress("\n".join(f"  {kind:<8} {visible(str(command))}" for kind, command in commands))
        if yes or not (sys.stdin and sys.stdin.isatty()):
            return yes
        return (await prompt("Run them? yes / no") or "").casefold() in ("y", "yes", "是")

    app = load_app()
    task = Task(request="", checks=check or (), sandbox=sandbox)
    repository = await app.repository(repo)
    file = repository.root / "remit.toml"
    result = await Initializer(app, repository, task, print_progress, approve).write_settings()
    if as_json:
        document = {"file": str(file), "checks": list(map(str, result.checks)), "prepare": result.prepare}
        left_out = [step.model_dump() for step in result.left_out]
        print_json(document | {"proven": not result.failure, "reason": result.failure, "left_out": left_out})
        return
    outcomes = [f": {outcome}" if outcome else "" for outcome in result.outcomes or [""] * len(result.checks)]
    lines = [
        f"{file} has these checks:",
        *(f"  {check}{end}" for check, end in zip(result.checks, outcomes, strict=True)),
    ]
    print(printable("\n".join([*lines, *(f"  installed by: {command}" for command in result.prepare)])))
    if result.left_out:
        out.print(screens.left_out(result.left_out))
    proven = "They ran on a clean checkout. Commit the file to share them."
    print(printable(f"\nThey are not proven: {result.failure}" if result.failure else f"\n{proven}"))


async def doctor(
    repo: RepoOption = ".",
    sandbox: SandboxOption = "auto",
    sandbox_only: Annotated[bool, typer.Option("--sandbox-only", help="Look at nothing else.")] = False,
    models: Annotated[bool, typer.Option("--models", help="Make one small call to each model.")] = False,
    as_json: AsJson = False,
) -> int:
    """Check that a run could start here, and say what is missing.

    Runs the repository's checks on a clean checkout. Calls no model, except with --models.
    """
    from rich.text import Text

    from remit.cli.views.terminal import indented, mark, out
    from remit.onboarding.doctor import check_sandbox, diagnose

    if sandbox_only:
        findings = {"sandbox": check_sandbox(sandbox)}
    else:
        findings = await diagnose(repo, sandbox, print_progress, call_models=models)
    healthy = all(finding.ok is not False for finding in findings.values())
    if as_json:
        print_json({"ok": healthy, **{name: finding.model_dump() for name, finding in findings.items()}})
    else:
        for name, finding in findings.items():
            out.print(
                Text.assemble(
                    mark(finding.ok), f" {name.replace('_', '-'):<11}", indented(finding.evidence, by=13)[13:]
                )
            )
    return DONE if healthy else FAILED


async def gc(
    environments: Annotated[bool, typer.Option("--environments", help="Forget the remembered installs too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Remove leftover worktrees and caches. Work that has not landed is put on a branch first."""
    from remit.tickets import cleanup

    app = load_app()
    done = [
        *await cleanup.collect(app),
        *await cleanup.delete_losing_branches(app),
        *await cleanup.free_blobs(app),
        *cleanup.trim(app, every_environment=environments),
    ]
    if as_json:
        print_json({"done": done})
    else:
        print(printable("\n".join(done)) or "Nothing to remove.")
