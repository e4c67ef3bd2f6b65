"""The models that a ticket needs. Each function raises if one is missing, and calls none."""

from remit.agents.outside.program import program_named
from remit.app import App
from remit.domain.order import Order
from remit.models import Models


def all_models(app: App, override: str | None) -> Models:
    models = Models(app.settings, override)
    models.require("manager", "executor", "summary", "subagent", "planner")
    return models


def models_for_order(app: App, order: Order) -> Models:
    """An outside agent needs a model only to be reviewed."""
    for contender in map(order.for_contender, order.contenders):
        if contender.executor_model:
            all_models(app, order.model).get("executor", contender.executor_model)
    if order.agent:
        program_named(order.agent, app.settings)
    if not order.agent or order.review or order.panel:
        return all_models(app, order.model)
    models = Models(app.settings, order.model)
    if models.has("manager"):
        models.require("manager")
    return models
