"""Who competes under `--best-of`."""

import itertools

from remit.agents.outside.program import program_named
from remit.app import App
from remit.domain.contender import AGENT_PREFIX, MAX_CONTENDERS
from remit.domain.errors import RemitError
from remit.tickets.task import Task


def contenders_for(app: App, task: Task) -> tuple[str, ...]:
    """The value of `Order.contenders`. Those that the task names are used in turn."""
    named = [name.strip() for name in task.contenders]
    count = len(named) if task.best_of is None else task.best_of
    if not named and task.best_of in (None, 1):
        return ()
    if not 2 <= count <= MAX_CONTENDERS:
        raise RemitError(f"--best-of takes 2 to {MAX_CONTENDERS} contenders, not {count}.\nFor one, use --model.")
    if len(named) > count:
        raise RemitError(f"--best-of {count} has no room for {len(named)} contenders.\nRaise it, or leave it out.")
    if task.deliver == "report" or task.mode != "manager":
        raise RemitError("--best-of needs a change, and a Manager to choose.\nLeave out --coder and --deliver report.")
    for name in named:
        if name.startswith(AGENT_PREFIX):
            program_named(name.removeprefix(AGENT_PREFIX), app.settings)
    return tuple(itertools.islice(itertools.cycle(named or [""]), count))
