"""The last lines of a ticket's ending. In each, the first commands are a step that moves it on."""

from rich.text import Text

from remit.cli.views.terminal import text
from remit.domain.question import Question
from remit.domain.ticket import Ticket
from remit.store import Store


def next_step(ticket: Ticket, store: Store) -> Text | None:
    if ticket.question:
        advice = _answer(ticket, ticket.question)
    elif ticket.status == "done":
        advice = _after_done(ticket)
    else:
        advice = _before_start(ticket, store) or _carry_on(ticket)
    return text(advice, "dim") if advice else None


def _answer(ticket: Ticket, question: Question) -> str:
    id = ticket.id
    if question.held:
        steps = {
            f"remit diff {id}": "read all of it",
            f"remit land {id} [--message TEXT]": "land it",
            f'remit answer {id} "what to change"': f"send it back, then `remit resume {id}`",
            f"remit answer {id} no": f"stop, and keep it on {ticket.branch}",
        }
        width = max(map(len, steps))
        return "".join(f"\n  {command:<{width}}  {does}" for command, does in steps.items())
    choices = "|".join(question.choices) or '"your answer"'
    advice = f"\nAnswer with `remit answer {id} {choices}`, then `remit resume {id}`."
    return f"{advice}\nOr resume it with --allow, --check or --model." if question.kind == "blocked" else advice


def _after_done(ticket: Ticket) -> str:
    if ticket.order.mode == "panel":
        return f"For the statements: remit panel --read {ticket.id}"
    if ticket.card.on_branch and not ticket.pull_request and ticket.mandate.deliver == "branch":
        return f"To take it, run `git merge {ticket.delivered_on}` on {ticket.order.target}."
    return ""


def _before_start(ticket: Ticket, store: Store) -> str:
    id = ticket.id
    if ticket.dropped:
        return f"`remit retry {id}` makes it a draft again."
    if ticket.status == "draft":
        return f"Start it with `remit approve {id}`."
    if ticket.assignee:
        return f"When it is finished: `remit done {id}`"
    for blocker in store.tickets(ticket.after):
        is_stuck = blocker.assignee or blocker.status not in ("todo", "running")
        if not blocker.card.finished and (is_stuck or ticket.status != "todo"):
            state = "undone" if blocker.undone_by else "not merged yet" if blocker.card.on_branch else blocker.status
            return (
                f"It comes after {blocker.id} ({state}). To go on without that: "
                f"`remit edit {id} --not-after {blocker.id}`, then `remit resume {id}`."
            )
    if ticket.held_by:
        return f"It starts once {', '.join(ticket.held_by)} is closed."
    return "`remit work` will take it." if ticket.status == "todo" and ticket.card.daemon_may_run else ""


def _carry_on(ticket: Ticket) -> str:
    id = ticket.id
    kept = f"The work is kept on {ticket.branch}. " if ticket.branch else ""
    if ticket.status == "running":
        return f"Watch it with `remit log {id} --follow`. If its process is gone, `remit resume {id}` takes over."
    if ticket.is_over_rules_cost:
        return f"{kept}Ask again for what is left, as a new ticket."
    if ticket.cannot_start:
        return f"Once that is mended, run `remit resume {id}`. For another check, add --check CMD."
    if ticket.status == "failed" and ticket.on_board:
        return (
            f"{kept}`remit resume {id}` tries again, with fresh rounds; it takes --check, --model and --allow.\n"
            f"To give the Executor advice first: remit tell {id} TEXT"
        )
    return f"{kept}Continue with `remit resume {id}`."
