"""Adding, accepting and rejecting lasting preferences."""

from typing import Literal

from remit.app import App
from remit.domain import events
from remit.domain.errors import RemitError
from remit.domain.memory import Memory
from remit.domain.wording import printable
from remit.settings import remotes


async def add_memory(app: App, text: str, repo: str | None) -> Memory:
    """With no `repo`, it holds for all of them."""
    text = printable(text.strip())
    if not 0 < len(text) <= 2_000:
        raise RemitError("a preference is 1 to 2,000 characters.\nPut longer instructions in AGENTS.md.")
    if repo is None:
        return app.store.memories.add(text, None)
    repository = await app.repository(repo)
    # Tickets name a repository that is given by url by that, and never by a checkout of it.
    place = remotes.place(repository.remote[1])
    by_url = (entry.name for entry in app.settings.repos.values() if entry.url and remotes.place(entry.url) == place)
    memories = [app.store.memories.add(text, name) for name in dict.fromkeys([*by_url, repository.name])]
    return memories[0]


def decide_memory(app: App, id: str, status: Literal["accepted", "rejected"], by: str) -> Memory:
    with app.store.transaction():
        memory = app.store.memories.decide(id, status)
        if memory.ticket:
            app.store.append(memory.ticket, events.Noted(text=f"{memory.id} was {status} by {by}"))
    return memory
