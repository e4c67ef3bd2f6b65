"""Commands with which a person acts on tickets and their commits."""

from typing import TYPE_CHECKING, Annotated

import typer

from remit.cli.command import DONE, FAILED, AsJson, RepoOption, SandboxOption, TicketId, load_app, print_json
from remit.domain.errors import RemitError
from remit.domain.wording import printable

if TYPE_CHECKING:
    from remit.domain.ticket import Ticket


def answer(
    id: TicketId,
    words: Annotated[list[str], typer.Argument(metavar="yes|no|defer|TEXT")],
    as_json: AsJson = False,
) -> None:
    """Answer a ticket's question. `resume` then carries on."""
    from remit.tickets import answers

    app = load_app()
    ticket, answered = answers.answer(app, id, " ".join(words), app.user)
    draft = f" The proposal is now the draft {answered.draft}." if answered.draft else ""
    report(ticket, as_json, f"Recorded.{draft} Carry on with `remit resume {ticket.id}`.")


def tell(id: TicketId, words: Annotated[list[str], typer.Argument(metavar="TEXT")], as_json: AsJson = False) -> None:
    """Add to a ticket's request, while it runs or afterwards."""
    from remit.tickets import messages

    app = load_app()
    ticket = messages.tell(app, id, " ".join(words), app.user)
    then = (
        "Its Executor hears it at the next step." if ticket.status == "running" else f"Run `remit resume {ticket.id}`."
    )
    report(ticket, as_json, f"Recorded. {then}")


def approve(
    ids: Annotated[list[str] | None, typer.Argument(metavar="ID...")] = None,
    whole_plan: Annotated[bool, typer.Option("--all", help="The whole plan: these tickets', or the latest.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make drafts ready to run."""
    from remit.domain.documents import ticket_document
    from remit.tickets import answers

    app = load_app()
    tickets = answers.approve(app, ids or (), app.user, whole_plan=whole_plan)
    if as_json:
        print_json([ticket_document(ticket) for ticket in tickets])
    else:
        print(f"Approved {', '.join(ticket.id for ticket in tickets)}. Start with `remit work`.")


async def stop(id: TicketId, as_json: AsJson = False) -> None:
    """Stop a ticket. Its work is kept, and it can be resumed."""
    from remit.tickets import upkeep

    app = load_app()
    ticket = await upkeep.stop(app, id, app.user)
    kept = f" Its work is on {ticket.branch}." if ticket.branch else ""
    report(ticket, as_json, f"{ticket.id} is {ticket.status}.{kept}")


async def undo(id: TicketId, as_json: AsJson = False) -> None:
    """Revert what a ticket landed, with a new commit."""
    from remit.tickets.undo import undo

    app = load_app()
    ticket = await undo(app, id, app.user)
    report(ticket, as_json, f"{ticket.id} is reverted on {ticket.order.target} by {ticket.undone_by:.7}.")


async def verify(
    commit: Annotated[str, typer.Argument(metavar="COMMIT")],
    repo: RepoOption = ".",
    sandbox: SandboxOption = "auto",
    network: Annotated[bool, typer.Option("--network", help="Let the checks use the network.")] = False,
    as_json: AsJson = False,
) -> int:
    """Check a commit against its receipt: the scope, then the checks, in the sandbox.

    Needs no model and no database. Exit status: 0 it holds, 1 it does not.
    """
    from remit.cli.views import screens
    from remit.cli.views.terminal import out
    from remit.gate.verify import Verifier

    app = load_app()
    repository = await app.repository(repo)
    found = await repository.find_commit(commit)
    if found is None:
        raise RemitError(f"{repository.name} has no commit {commit!r}.\nName one as git does, such as HEAD.")
    steps = {}
    async for name, result in Verifier(app, repository, sandbox, network).steps(found):
        steps[name] = result
        if not as_json:
            out.print(screens.criterion(name, result))
    holds = all(step.ok is not False for step in steps.values())
    if as_json:
        print_json({"commit": found, "ok": holds, **{name: step.model_dump() for name, step in steps.items()}})
    else:
        print(f"{found[:7]} {'holds' if holds else 'does not hold'}.")
    return DONE if holds else FAILED


async def gc(
    environments: Annotated[bool, typer.Option("--environments", help="Forget the remembered installs too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Remove leftover worktrees and caches. Work that has not landed is put on a branch first."""
    from remit.tickets import upkeep

    app = load_app()
    done = [*await upkeep.collect(app), *upkeep.trim(app, every_environment=environments)]
    if as_json:
        print_json({"done": done})
    else:
        print(printable("\n".join(done)) or "Nothing to remove.")


def report(ticket: "Ticket", as_json: bool, words: str) -> None:
    from remit.domain.documents import ticket_document

    if as_json:
        print_json(ticket_document(ticket))
    else:
        print(printable(words))
