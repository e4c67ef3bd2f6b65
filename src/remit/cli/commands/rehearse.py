"""`remit rehearse`."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from remit.cli.command import (
    CANNOT_START,
    DONE,
    FAILED,
    AsJson,
    RepoOption,
    SandboxOption,
    load_app,
    print_json,
    print_progress,
)
from remit.domain.wording import counted

if TYPE_CHECKING:
    from remit.evals.rehearsal import Rehearsed

_WORDS = {"lands": "would land", "question": "would ask", "fails": "would fail", "cannot_start": "cannot start"}
_MARKS = {"lands": True, "question": None, "fails": False, "cannot_start": False}


async def rehearse(
    commits: Annotated[int, typer.Option(metavar="N", min=1, max=1000, help="How many, by first parent.")] = 5,
    repo: RepoOption = ".",
    target: Annotated[str | None, typer.Option(metavar="BRANCH", help="By default, the one checked out.")] = None,
    sandbox: SandboxOption = "auto",
    as_json: AsJson = False,
) -> int:
    """Replay recent commits, to see whether Remit would work here.

    They go through the gate, on a copy. Needs no model.
    Exit status: 0 each would land or ask, 1 one would not, 2 could not start.
    """
    from remit.evals.rehearsal import Rehearsal
    from remit.tickets.task import Task

    task = Task(request="", repo=repo, target=target, sandbox=sandbox)
    rehearsal = Rehearsal(load_app(), task, print_progress)
    results = [result async for result in rehearsal.replay(await rehearsal.last_commits(commits))]
    if as_json:
        print_json([result.model_dump(mode="json") for result in results])
    else:
        _show(results)
    outcomes = {result.outcome for result in results}
    return CANNOT_START if outcomes == {"cannot_start"} else DONE if outcomes <= {"lands", "question"} else FAILED


def _show(results: "list[Rehearsed]") -> None:
    from rich.text import Text

    from remit.cli.views import screens
    from remit.cli.views.terminal import indented, mark, out, text

    out.print()
    for result, before in zip(results, [None, *results], strict=False):
        lead = f" {result.commit[:7]} {_WORDS[result.outcome]:<12} "
        out.print(Text.assemble(mark(_MARKS[result.outcome]), (lead, "bold"), text(result.subject)))
        is_repeated = before is not None and "\n" in result.reason and before.reason == result.reason
        out.print(indented("as above" if is_repeated else result.reason, by=4))
        if result.probes.tried:
            tried = counted(result.probes.tried, "small change")
            out.print(indented(f"the tests caught {result.probes.caught} of {tried}", by=4))
        for caveat in result.caveats:
            out.print(indented(f"caveat: {caveat.text}", by=4))
    if left_out := results[-1].left_out:
        out.print(screens.left_out(left_out))
    counts = Counter(_WORDS[result.outcome] for result in results)
    summary = ", ".join(f"{counts[words]} {words}" for words in _WORDS.values() if counts[words])
    out.print(text(f"\nOf {counted(len(results), 'commit')}, {summary}."))
    if counts["cannot start"]:
        out.print(text("`remit init` can work the set-up out.", "dim"))
