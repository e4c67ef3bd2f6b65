"""Commands for the first minute."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from remit.cli.command import DONE, FAILED, AsJson, RepoOption, SandboxOption, load_app, print_json
from remit.domain.wording import printable, visible

if TYPE_CHECKING:
    from remit.settings.project import Project


async def init(
    repo: RepoOption = ".",
    check: Annotated[list[str] | None, typer.Option(metavar="CMD", help="Write this check instead. Repeats.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Run what a model proposes without asking.")] = False,
    sandbox: SandboxOption = "auto",
    as_json: AsJson = False,
) -> None:
    """Work out how the repository is installed and checked, prove that, and write it to remit.toml.

    Where the usual rules fail and a model is set, it is asked, up to three times.
    """
    from remit.cli.foreground import prompt
    from remit.cli.views import screens
    from remit.cli.views.terminal import out
    from remit.onboarding.init import Initializer
    from remit.tickets.opening import Task

    async def approve(proposed: "Project") -> bool:
        commands = [("prepare", it) for it in proposed.prepare or ()] + [("check", it) for it in proposed.checks or ()]
        where = "with no sandbox" if sandbox == "none" else "in the sandbox, and `prepare` has network"
        _tell(f"A model proposes these commands. They run {where}:")
        _tell("\n".join(f"  {kind:<8} {visible(str(command))}" for kind, command in commands))
        if yes or not (sys.stdin and sys.stdin.isatty()):
            return yes
        return (await prompt("Run them? yes / no") or "").casefold() in ("y", "yes", "是")

    app = load_app()
    task = Task(request="", checks=check or (), sandbox=sandbox)
    written = await Initializer(app, await app.repository(repo), task, _tell, approve).write_settings()
    if as_json:
        document = {"file": str(written.file), "checks": list(map(str, written.checks)), "prepare": written.prepare}
        left_out = [step.model_dump() for step in written.left_out]
        print_json(document | {"proven": not written.failure, "reason": written.failure, "left_out": left_out})
        return
    outcomes = [f": {it}" if it else "" for it in written.outcomes or [""] * len(written.checks)]
    lines = [
        f"{written.file} has these checks:",
        *(f"  {it}{end}" for it, end in zip(written.checks, outcomes, strict=True)),
    ]
    print(printable("\n".join([*lines, *(f"  installed by: {command}" for command in written.prepare)])))
    if written.left_out:
        out.print(screens.left_out(written.left_out))
    proven = "They ran on a clean checkout. Commit the file to share them."
    print(printable(f"\nThey are not proven: {written.failure}" if written.failure else f"\n{proven}"))


def _tell(words: str) -> None:
    print(printable(words), file=sys.stderr, flush=True)


async def doctor(
    repo: RepoOption = ".",
    sandbox_only: Annotated[bool, typer.Option("--sandbox-only", help="Look at nothing else.")] = False,
    as_json: AsJson = False,
) -> int:
    """Check that a run could start here, by running its checks, and say how to mend what is missing.

    Calls no model.
    """
    from rich.text import Text

    from remit.channels.registry import check_services
    from remit.cli.views.terminal import indented, mark, out
    from remit.onboarding.doctor import check_sandbox, examine

    findings = {"sandbox": check_sandbox()} if sandbox_only else await examine(repo, _tell)
    if not sandbox_only and findings["settings"].ok:
        findings |= await check_services(load_app())
    healthy = all(it.ok is not False for it in findings.values())
    if as_json:
        print_json({"ok": healthy, **{name: it.model_dump() for name, it in findings.items()}})
    else:
        for name, it in findings.items():
            out.print(Text.assemble(mark(it.ok), f" {name.replace('_', '-'):<11}", indented(it.evidence, by=13)[13:]))
    return DONE if healthy else FAILED
