"""The Knowledge agent, which may propose to remember a preference that the user stated."""

from pydantic import Field

from remit.agents.caller import Caller
from remit.agents.function import Function
from remit.agents.prompting import prompt, quoted, sections
from remit.agents.tokens import shortened
from remit.domain import events
from remit.domain.wording import bulleted, headline


class Proposal(Function):
    """Propose one lasting preference, or none."""

    name = "memory"

    preference: str = Field("", description="One sentence; empty if there is nothing to keep")
    everywhere: bool = Field(False, description="It is about the user's way of working, not this repository")


async def propose_memory(caller: Caller) -> None:
    """Asks the model only if the user gave an answer other than a plain Yes."""
    journal = caller.journal
    ticket, memories = journal.ticket, journal.store.memories
    asked = {event.question.key: event.question.text for event in journal.all(events.Asked)}
    answers = (answer for answer in journal.all(events.Answered) if answer.choice != "yes")
    said = [f"Asked: {asked[answer.key]}\n  Answered: {answer.text}" for answer in answers]
    if not said or journal.all(events.MemoryProposed):
        return
    known = bulleted(memory.text for memory in memories.all() if memory.repo in (None, ticket.order.repo))
    room = caller.limits.context_tokens // 5
    text = sections(
        quoted("request", shortened(ticket.order.request, room)),
        quoted("answers", shortened(bulleted(said), room)),
        known and quoted("proposed_before", shortened(known, room)),
    )
    proposal = await caller.fill("knowledge", Proposal, prompt("knowledge"), text, tries=1)
    preference = headline(" ".join(proposal.preference.split()), 300)
    repo = None if proposal.everywhere else ticket.order.repo
    if preference and (memory := memories.propose(preference, repo, ticket.id)):
        journal.record(events.MemoryProposed(memory=memory.id, text=memory.text))
