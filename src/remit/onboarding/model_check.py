"""`remit doctor --models`: one small call to each model in the settings."""

import asyncio
from typing import get_args

from remit.display.numbers import spending
from remit.domain.conversation import Prompt, Request, ToolSpec
from remit.domain.criteria import Criterion
from remit.domain.errors import RemitError
from remit.models import ContextTooLong, Model, Models
from remit.settings.user import Role, Settings

# About 5,500 tokens: more than a local server takes by default, and less than any real task needs.
_FILLER = "This sentence is only here to take up some space. " * 500
_REQUEST = Request(
    system="This is a test of the connection. Call `ready`, and write nothing else.",
    messages=(Prompt(text=f"{_FILLER}\n\nIgnore the padding above, and call `ready`."),),
    tools=(
        ToolSpec(name="ready", description="Say that you are ready.", parameters={"type": "object", "properties": {}}),
    ),
    form=True,
)


async def check_models(settings: Settings) -> Criterion:
    async with Models(settings) as models:
        try:
            every = [*(models.get(role) for role in get_args(Role) if models.has(role)), *models.fallbacks()]
            distinct = {model.ref: model for model in every or [models.get("default")]}
        except RemitError as error:
            return Criterion(ok=False, evidence=str(error))
        found = await asyncio.gather(*(_check(model, settings.limits.context_tokens) for model in distinct.values()))
    return Criterion(ok=all(check.ok for check in found), evidence="\n".join(check.evidence for check in found))


async def _check(model: Model, context_tokens: int) -> Criterion:
    try:
        reply = await model.reply(_REQUEST, retries=0)
    except ContextTooLong as error:
        return Criterion(ok=False, evidence=f"{error}\n{error.advice or 'Use a model with a larger context.'}")
    except RemitError as error:
        return Criterion(ok=False, evidence=str(error).partition("\nResume ")[0])
    if not reply.calls:
        return Criterion(ok=False, evidence=f"{model.ref} answered, but called no tool.\nChoose a model that can.")
    pricing, read = (await model.client()).pricing, reply.usage.input_tokens
    facts = [
        "calls tools",
        f"read all {read:,} tokens" if read else "gives no token counts, so neither cost nor a cut prompt can be seen",
        f"its context is {pricing.context_window:,} tokens" if pricing.context_window else "",
        f"this call: {spending(reply.usage)}" if pricing.is_known else "has no price",
    ]
    evidence = f"{model.ref}: {'; '.join(filter(None, facts))}"
    if (pricing.context_window or context_tokens) < context_tokens:
        evidence += f"\nLower `limits.context_tokens` from {context_tokens:,}, or its first long request is wasted."
    return Criterion(ok=True, evidence=evidence)
