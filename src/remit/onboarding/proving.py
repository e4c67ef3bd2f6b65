"""Proving repositories' set-ups in the background, for a page that shows how each is going."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from remit.app import App
from remit.domain.errors import RemitError
from remit.onboarding.init import InitResult, prove_setup
from remit.tickets.task import Task


@dataclass
class SetupProof:
    checks: Sequence[str]
    """Those that the user named, in place of the repository's own."""
    steps: list[tuple[str, str]] = field(default_factory=list)
    """The kind and the text of each step so far."""
    result: InitResult | None = None
    """None while it runs."""

    @property
    def is_proven(self) -> bool:
        return self.result is not None and not self.result.failure


class SetupProofs:
    """The latest proof of each repository. They last as long as the process."""

    def __init__(self) -> None:
        self._proofs: dict[str, SetupProof] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}

    def __repr__(self) -> str:
        return repr(self._proofs)

    def of(self, app: App, name: str) -> SetupProof | None:
        return self._proofs.get(app.settings.repos[name].name)

    def start(self, app: App, name: str, checks: Sequence[str] = ()) -> None:
        """Takes the place of one that still runs in that repository."""
        key = app.settings.repos[name].name
        if earlier := self._tasks.get(key):
            earlier.cancel()
        self._proofs[key] = SetupProof(checks)
        self._tasks[key] = asyncio.ensure_future(_prove(app, name, self._proofs[key]))

    async def close(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)


async def _prove(app: App, name: str, proof: SetupProof) -> None:
    def on_progress(line: str) -> None:
        kind, _, text = line.partition(" ")
        proof.steps.append((kind, text.strip()))

    try:
        proof.result = await prove_setup(app, Task("", name, checks=proof.checks), on_progress)
    except (RemitError, OSError) as error:
        proof.result = InitResult((), failure=str(error))
    except Exception as error:  # The page would otherwise wait for ever.
        proof.result = InitResult((), failure=f"a fault in Remit: {error!r}")
