"""Which of a ticket's branches are read from its forge, and not from the user's checkout."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from remit.app import App
from remit.domain.errors import ServiceRefused
from remit.domain.mandate import Delivery
from remit.domain.ticket import Ticket
from remit.domain.trigger import FORGES
from remit.git import Clone, Repository
from remit.git.remote import Remote
from remit.git.tracking import Tracking, fast_forward


@dataclass(frozen=True)
class Sharing:
    target: str
    deliver: Delivery
    origin: str
    by_rule: bool
    in_pull_request: bool
    published: str | None = None
    """The branch of the ticket's own pull request, until that is merged."""

    @classmethod
    def of(cls, ticket: Ticket) -> Self:
        order, mandate = ticket.order, ticket.mandate
        by_rule, published = bool(mandate.trigger), ticket.published_branch
        return cls(order.target, mandate.deliver, mandate.origin, by_rule, order.in_pull_request, published)

    async def applied_to(self, app: App, repo: Repository) -> Repository:
        """Moves nothing."""
        if not (remote := await self._remote(app, repo)):
            return repo
        shared = [self.published] if self.published else []
        # What a rule's ticket publishes must not build on commits that the user has only here.
        if self.in_pull_request or (self.deliver == "pr" and self.by_rule):
            return Tracking(remote, shared=[*shared, self.target])
        return Tracking(remote, shared=shared, followed=[] if self.deliver == "merge" else [self.target])

    async def update_target(self, app: App, repo: Repository) -> None:
        """Work that is merged in the checkout builds on the checkout's own branch, so that must catch up first."""
        if self.deliver == "merge" and not self.in_pull_request and (remote := await self._remote(app, repo)):
            await fast_forward(remote, self.target)

    async def _remote(self, app: App, repo: Repository) -> Remote | None:
        if not isinstance(repo, Clone) and (self.origin in FORGES or self.deliver == "pr"):
            with suppress(ServiceRefused):  # The checkout has no remote. Publishing says so, if it comes to that.
                return await app.forge_remote(repo)
        return None


async def repository_for(app: App, ticket: Ticket) -> Repository:
    return await Sharing.of(ticket).applied_to(app, await app.repository(ticket.order.repo))
