"""Finds the tickets' pull requests that no longer merge. Git is asked, as a forge's own answer lags."""

from collections.abc import Iterable

from remit.app import App
from remit.domain.errors import RemitError
from remit.domain.trigger import Incoming, Source
from remit.domain.wording import printable
from remit.git.merging import trial_merge
from remit.run.sharing import repository_for


async def find_conflicts(app: App, source: Source, ids: Iterable[str], clean: dict[str, object]) -> list[Incoming]:
    """One event for each tip of a branch, so that a conflict which was not mended is not paid for again.

    `clean` remembers, by ticket, the last pair of tips that merged, which is not merged again.
    """
    found = []
    for ticket in app.store.tickets(list(ids)):
        published, branch = ticket.pull_request, ticket.published_branch
        if not (published and branch and published.thread.startswith(f"{source}:")):
            continue
        try:
            repo = await repository_for(app, ticket)
            target, tip = await repo.tip(ticket.order.target), await repo.tip(branch)
            if not (target and tip) or clean.get(ticket.id) == (target, tip):
                continue
            paths = (await trial_merge(repo, target, tip)).conflicts
        except RemitError:  # The next poll tries again.
            continue
        if not paths:
            clean[ticket.id] = (target, tip)
        elif project := app.project_of(ticket.order.repo):
            thread = published.thread.partition(":")[2]
            found.append(
                Incoming(
                    source=source,
                    key=f"{thread}/conflict/{tip}",
                    kind="conflicted",
                    thread=thread,
                    project=project.name.lower(),
                    url=published.url,
                    commit=tip,
                    paths=tuple(map(printable, paths)),
                )
            )
    return found
