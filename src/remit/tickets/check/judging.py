"""The Manager, for a check. Its calls are recorded on a ticket, which here lives in a store of its own."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing
from pathlib import Path

from remit.agents.caller import Caller
from remit.domain import events
from remit.domain.errors import GaveUp, Pause, RemitError
from remit.domain.ticket import EXECUTOR
from remit.domain.wording import clipped
from remit.gate.prover import Prover
from remit.gate.verdict import Judges
from remit.models import Models
from remit.store import Journal, Store

_MESSAGES_CHARS = 20_000


@asynccontextmanager
async def judges_for(
    opened: events.Opened, models: Models, prover: Prover, messages: Sequence[str], folder: Path
) -> AsyncIterator[Judges]:
    """The commit messages are the author's claim. No scope is asked for, so the request grants nothing."""
    folder.mkdir()
    claim = events.Finished(agent=EXECUTOR, summary=clipped("\n".join(messages), _MESSAGES_CHARS))
    limits = models.settings.limits.model_copy(update={"rounds": 0})  # There is nobody to send the work back to.
    with closing(Store(folder)) as store:
        try:
            async with models:
                yield Judges(Caller(Journal(store, store.open(opened)), models, limits), prover, claim, lsp={})
        except (GaveUp, Pause) as error:
            cause = str(error).partition("\n")[0]  # The rest is about resuming a ticket.
            raise RemitError(f"there is no verdict: {cause}\nTry again, or check without --request.") from None
