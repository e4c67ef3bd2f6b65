"""`remit demo`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from remit.cli.command import DONE, FAILED, AsJson, print_progress, requester
from remit.cli.commands.check import show
from remit.cli.commands.serve import require_web, serve_board

if TYPE_CHECKING:
    from remit.app import App

_SLOTS = 4
_INTRODUCTION = """\
This demo's model is scripted, and its price made up: it tidies a file that nobody asked about, mends half of the bug,
and says that all tests pass. The sandbox, the checks, the gate and git are real."""
_CHECK_INTRODUCTION = """
The same gate takes anyone's branch, with no model. This one's tests pass, but would they notice a mistake?"""


async def demo(
    web: Annotated[bool, typer.Option("--web", help="Show a whole board in the browser, until Ctrl-C.")] = False,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="For --web. 0 takes a free one.")] = 0,
    keep: Annotated[bool, typer.Option("--keep", help="Leave the sample repository, to look at it.")] = False,
    as_json: AsJson = False,
) -> int:
    """Watch the gate catch a scripted model's mistakes.

    The model does more than was asked, and claims success too early. Then `remit check` looks at someone
    else's branch. Needs no key.
    """
    from remit.cli.views.terminal import err, text
    from remit.demo.scene import demo_app
    from remit.demo.script import script

    if web:
        require_web("remit demo --web")
    parts = script().tickets if web else script().tickets[:1]
    async with demo_app(parts, keep=keep, pace=2.5 if web else 0.7 * sys.stderr.isatty()) as app:
        if keep:
            err.print(text(f"To look around: REMIT_HOME={app.home.state} remit list\n"))
        if not web:
            return await _run_first_ticket(app, as_json)
        err.print(text("The model here is scripted, and its price made up. The sandbox, the gate and git are real."))
        await serve_board(app, "127.0.0.1", port, _SLOTS, as_json)
    return DONE


async def _run_first_ticket(app: "App", as_json: bool) -> int:
    from remit.cli.foreground import run_in_foreground
    from remit.cli.views import screens
    from remit.cli.views.terminal import err, text

    [ticket] = app.store.tickets()
    err.print(text(_INTRODUCTION), text(f'\n\n$ remit run "{ticket.order.request}"\n', "bold"), sep="")
    status = await run_in_foreground(app, ticket.id, as_json, every_step=True)
    if status == DONE and not as_json:
        diff = await (await app.repository("shop")).trees.diff("main~", "main")
        err.print(text("\nWhat landed:", "bold"), screens.diff(diff), sep="\n")
        return await _check_branch(app)
    return status


async def _check_branch(app: "App") -> int:
    from remit.cli.views.terminal import err, text
    from remit.demo.scene import commit_branch
    from remit.tickets.check.checker import Checker
    from remit.tickets.task import Task

    branch = await commit_branch(app)
    err.print(text(_CHECK_INTRODUCTION), text(f"\n\n$ remit check {branch}\n", "bold"), sep="")
    checked = await Checker(app, Task("", "shop"), requester(app), on_progress=print_progress).check(branch)
    show(checked, aside=True)
    return DONE if checked.ok else FAILED
