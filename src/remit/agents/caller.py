"""Calls models for a ticket: checks its budget, and records retries and forms in its journal."""

import hashlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TypeVar

from remit.agents.daily_limit import require_daily_budget
from remit.agents.function import BadArguments, Function
from remit.agents.request_context import loaded
from remit.display.numbers import dollars
from remit.domain import events
from remit.domain.attachment import Attachment
from remit.domain.caveats import Caveat
from remit.domain.conversation import Message, Prompt, Reply, Request, ToolResult
from remit.domain.errors import GaveUp, LimitReached
from remit.domain.ticket import UNPRICED_TOKENS_PER_DOLLAR
from remit.models import Model, Models
from remit.settings.user import Limits, Role
from remit.store import Journal

F = TypeVar("F", bound=Function)


@dataclass(frozen=True)
class Caller:
    journal: Journal
    models: Models
    limits: Limits
    outside_forms: Callable[[Request], Awaitable[Reply]] | None = field(default=None, kw_only=True)
    """Fills in the forms of a role that has no model."""

    def check_cost_limit(self) -> None:
        ticket, limit = self.journal.ticket, self.limits.cost_usd
        priced, unpriced = ticket.usage.cost_usd or 0, ticket.unpriced_tokens if self.cost_limit_set else 0
        spent = f"{dollars(priced)} spent" + f", and {unpriced:,} tokens with no price" * bool(unpriced)
        if ticket.is_over_rules_cost:
            raise GaveUp(f"its rule's cost limit of ${ticket.mandate.cost_usd:g} was reached ({spent}).")
        if priced + unpriced / UNPRICED_TOKENS_PER_DOLLAR >= limit:
            raise LimitReached(f"the cost limit of ${limit:g} was reached ({spent})", "cost_usd")

    @property
    def cost_limit_set(self) -> float | None:
        """The lowest that a person has set. The default alone must not end the run of a model that costs nothing."""
        own = self.limits.cost_usd if "cost_usd" in self.limits.model_fields_set else None
        return min(filter(None, (own, self.journal.ticket.mandate.cost_usd)), default=None)

    @property
    def cost_caveats(self) -> tuple[Caveat, ...]:
        if not (self.cost_limit_set and (tokens := self.journal.ticket.unpriced_tokens)):
            return ()
        return (Caveat(kind="unpriced", text=f"the cost leaves out {tokens:,} tokens that have no price"),)

    async def reply(self, agent: str, model: Model, request: Request) -> Reply:
        """Returns the model's reply, which the caller must record before it acts on it."""
        self.check_cost_limit()
        require_daily_budget(self.journal.store, self.limits)
        await self._note_if_unpriced(model)

        def on_retry(cause: str, seconds: float) -> None:
            self.journal.record(events.Retrying(agent=agent, cause=cause, seconds=seconds))

        reply = await self.models.reply(model, request, on_retry)
        if reply.usage.cost_usd:
            self.journal.store.spending.add(reply.usage.cost_usd)
        return reply

    async def fill(
        self,
        role: Role,
        form: type[F],
        system: str,
        text: str,
        key: str | None = None,
        tries: int = 3,
        images: tuple[Attachment, ...] = (),
    ) -> F:
        """Asks an agent without tools to answer through a form. A stored answer for `key` is reused."""
        key = hashlib.sha256((key or text).encode()).hexdigest()
        for filled in self.journal.all(events.Filled):
            if (filled.form, filled.key) == (form.name, key):
                return form.model_validate(filled.answer)

        images = images if images and self.models.has(role) and self.models.get(role).takes_images else ()
        self.journal.record(events.Prompted(agent=role, text=text, images=images))
        messages: list[Message] = [Prompt(text=text, images=loaded(self.journal.store.blobs, images))]
        for _ in range(tries):
            reply = await self._form_reply(role, _form_request(form, system, *messages))
            replied = events.Replied(agent=role, reply=reply)
            try:
                answer = _read_form(form, reply)
            except BadArguments as error:
                problem = str(error)
                self.journal.record(replied, events.Prompted(agent=role, text=problem))
                refusals = [ToolResult(call_id=call.id, name=call.name, text=problem, ok=False) for call in reply.calls]
                messages += [reply, *refusals] if refusals else [reply, Prompt(text=problem)]
                continue
            self.journal.record(replied, answer.as_event(role, key))
            return answer
        raise GaveUp(
            f"the {role}'s model gave no usable `{form.name}` form in {tries} tries ({problem}).\n"
            f"Resume to try again, or set `models.{role}` to a model that can call tools."
        )

    async def _note_if_unpriced(self, model: Model) -> None:
        if (limit := self.cost_limit_set) and not (await model.client()).pricing.is_known:
            note = events.Noted(
                text=f"{model.ref} has no price, so {round(limit * UNPRICED_TOKENS_PER_DOLLAR):,} tokens stand in for "
                f"the cost limit of ${limit:g}. To give it one, set providers.{model.ref.partition(':')[0]}.prices."
            )
            if note not in self.journal.all(events.Noted):
                self.journal.record(note)

    async def _form_reply(self, role: Role, request: Request) -> Reply:
        if self.outside_forms and not self.models.has(role):
            self.check_cost_limit()
            return await self.outside_forms(request)
        return await self.reply(role, self.models.get(role), request)


async def fill_once(models: Models, role: Role, form: type[F], system: str, text: str) -> F:
    """Asks for a form outside any ticket. Raises BadArguments if the reply is not one."""
    request = _form_request(form, system, Prompt(text=text))
    return _read_form(form, await models.reply(models.get(role), request, lambda cause, seconds: None))


def _form_request(form: type[F], system: str, *messages: Message) -> Request:
    return Request(system=system, messages=messages, tools=(form.spec(),), form=True)


def _read_form(form: type[F], reply: Reply) -> F:
    calls = [call for call in reply.calls if call.name == form.name]
    if reply.cut_off:
        raise BadArguments(f"The reply was cut off by the output limit. Call `{form.name}`, and be brief.")
    if len(calls) != 1:
        raise BadArguments(f"Answer by calling `{form.name}` exactly once.")
    return form.parse(calls[0].arguments)
