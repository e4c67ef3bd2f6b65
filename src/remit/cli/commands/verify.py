"""`remit verify`."""

from typing import Annotated

import typer

from remit.cli.command import DONE, FAILED, AsJson, RepoOption, SandboxOption, load_app, print_json


async def verify(
    commit: Annotated[str, typer.Argument(metavar="COMMIT")],
    repo: RepoOption = ".",
    sandbox: SandboxOption = "auto",
    network: Annotated[bool, typer.Option("--network", help="Let the checks use the network.")] = False,
    as_json: AsJson = False,
) -> int:
    """Check a commit against its receipt.

    First the scope, then the checks, in the sandbox. Needs no model and no database.
    Exit status: 0 it holds, 1 it does not.
    """
    from remit.cli.views import screens
    from remit.cli.views.terminal import out
    from remit.gate.verify import Verifier

    app = load_app()
    verifier = Verifier(app, await app.repository(repo), sandbox, network)
    found = await verifier.find_commit(commit)
    steps = {}
    async for name, result in verifier.steps(found):
        steps[name] = result
        if not as_json:
            out.print(screens.criterion(name, result))
    holds = all(step.ok is not False for step in steps.values())
    if as_json:
        print_json({"commit": found, "ok": holds, **{name: step.model_dump() for name, step in steps.items()}})
    else:
        print(f"{found[:7]} {'holds' if holds else 'does not hold'}.")
    return DONE if holds else FAILED
