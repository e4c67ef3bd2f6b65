"""`remit rate` and `remit stats`."""

from typing import TYPE_CHECKING, Annotated

import typer

from remit.cli.command import AsJson, TicketId, load_app, print_json, print_ticket
from remit.display.numbers import dollars, percent

if TYPE_CHECKING:
    from remit.evals.stats import Stats

_HEAD = ("Executor", "tickets", "done", "rating", "rounds", "false claims", "set aside", "cost")


def rate(
    id: TicketId,
    stars: Annotated[int, typer.Argument(metavar="1-5", help="5 is best.")],
    words: Annotated[list[str] | None, typer.Argument(metavar="COMMENT")] = None,
    as_json: AsJson = False,
) -> None:
    """Rate a ticket's result, for `remit stats`. The latest rating stands."""
    from remit.tickets import board

    app = load_app()
    ticket = board.rate(app, id, stars, " ".join(words) if words else None, app.user)
    print_ticket(ticket, as_json, f"{ticket.id} is rated {stars} of 5.")


async def stats(
    repo: Annotated[str | None, typer.Option(metavar="DIR", help="Only this repository's tickets.")] = None,
    as_json: AsJson = False,
) -> None:
    """Compare models and agents on the tickets that have ended."""
    from remit.cli.views.tables import table
    from remit.cli.views.terminal import out, text
    from remit.evals.stats import read_stats

    app = load_app()
    rows = read_stats(app.store, (await app.repository(repo)).name if repo else None)
    if as_json:
        print_json([row.model_dump() for row in rows])
    elif not rows:
        print('No ticket has ended yet. Start one with `remit run "your task"`.')
    else:
        out.print(table([_HEAD, *map(_cells, rows)]))
        out.print(text("\nRounds and cost are means for a ticket. False claims and files set aside are totals.", "dim"))


def _cells(stats: "Stats") -> tuple[str, ...]:
    priced = stats.tickets - stats.unpriced
    cost = "–" if stats.cost_usd is None else dollars(stats.cost_usd / priced) + f" ({priced})" * bool(stats.unpriced)
    return (
        " · ".join(filter(None, (stats.agent, stats.model))) or "(never replied)",
        str(stats.tickets),
        percent(stats.done_rate),
        "–" if stats.stars is None else f"{stats.stars:.1f} ({stats.ratings})",
        f"{stats.rounds:.1f}",
        str(stats.false_claims),
        str(stats.set_aside),
        cost,
    )
