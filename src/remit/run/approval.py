"""Holding finished work for a person's approval, under `--land ask` and `--land clean`."""

import hashlib

from remit.agents.prompting import quoted
from remit.domain.question import Question
from remit.domain.secrets import redacted
from remit.domain.wording import clipped, printable
from remit.gate.gaps import Gap
from remit.run.landing import Candidate
from remit.store import Journal
from remit.workspace.workspace import Workspace


async def approved(journal: Journal, workspace: Workspace, candidate: Candidate) -> Candidate:
    """Returns what may land. Raises NeedsAnswer, or a Gap with the person's words."""
    ticket, trees = journal.ticket, workspace.repo.trees
    land = ticket.mandate.land
    if land == "auto" or (land == "clean" and all(caveat.only_informs for caveat in ticket.caveats)):
        return candidate
    key = hashlib.sha256(await trees.patch(candidate.base, candidate.tree)).hexdigest()
    diff = printable(clipped(redacted(await trees.diff(candidate.base, candidate.tree)), 40_000))
    answer = journal.ask(Question(kind="land", key=key, text="The work has passed the gate. Land it?", detail=diff))
    if answer.choice != "yes":
        raise Gap("merged", f"{answer.by} sent it back", quoted("answer", answer.text))
    return candidate
