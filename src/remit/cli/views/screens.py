"""Tickets and the board in the terminal."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from remit.cli.views.next_step import next_step
from remit.cli.views.terminal import indented, lines, mark, text
from remit.display.events import describe_contender, describe_probes
from remit.display.labels import labels
from remit.display.numbers import duration, spending
from remit.domain.board import Board
from remit.domain.check import LeftOut
from remit.domain.criteria import Criterion
from remit.domain.secrets import redacted
from remit.domain.ticket import Ticket
from remit.domain.wording import clipped, headline, listed
from remit.store import Store

_STATUS_STYLES = {"done": "green", "failed": "red", "waiting": "yellow", "running": "cyan"}
_DIFF_STYLES = {"diff ": "bold", "+++": "bold", "---": "bold", "+": "green", "-": "red", "@@": "cyan"}


def ending(ticket: Ticket, store: Store, *, with_diff: bool = True) -> Text:
    """Returns a ticket's closing summary: what a reviewer needs, and what to do next."""
    totals = f"{' in' if ticket.status == 'done' else ' after'} {duration(ticket.seconds)} · {spending(ticket.usage)}"
    if ticket.order.mode == "chat" and ticket.report and ticket.status == "done":
        footer = f"\n{ticket.id} · {spending(ticket.usage)} · follow up with `remit ask --continue`"
        return lines(text(ticket.report.strip()), text(footer, "dim"))
    if ticket.unfinished:
        return _after_unfinished_follow_up(ticket, store, totals)
    return lines(
        None if ticket.report is None else text(ticket.report.strip() + "\n"),
        Text.assemble((f"{ticket.id} ", "bold"), _status(ticket), totals if ticket.attempt else ""),
        *([held(ticket, with_diff=with_diff)] if ticket.question and ticket.question.held else _outcome(ticket)),
        next_step(ticket, store),
    )


def _after_unfinished_follow_up(ticket: Ticket, store: Store, totals: str) -> Text:
    latest = ticket.latest
    return lines(
        Text.assemble((f"{ticket.id} ", "bold"), _status(ticket), totals),
        *_outcome(ticket),
        Text.assemble(
            ("\nIts follow-up ", "bold"), _status(latest), text(f": {headline(ticket.outcomes[-1].request, 80)}")
        ),
        *_evidence(latest),
        indented(latest.reason),
        next_step(latest, store),
    )


def _outcome(ticket: Ticket) -> Iterator[Text | None]:
    yield from _evidence(ticket)
    yield text(f"  {ticket.pull_request.url}") if ticket.pull_request else None
    yield question(ticket) if ticket.question else indented(ticket.reason) if ticket.reason else None


def _evidence(ticket: Ticket) -> Iterator[Text | None]:
    yield from (criterion(name, result) for name, result in ticket.criteria if result.evidence)
    if ticket.probes.tried:
        yield Text.assemble(
            "  ", mark(not ticket.probes.unnoticed or None), f" {'probes':<12} ", describe_probes(ticket.probes)
        )
    for contender in ticket.contenders:
        ok = {"chosen": True, "dropped": False}.get(contender.outcome)
        yield Text.assemble(
            "  ",
            mark(ok),
            f" {f'contender {contender.number}':<12} ",
            text(headline(describe_contender(contender), 300)),
        )
    for caveat in ticket.caveats:
        sign, label = (("·", "dim"), "note") if caveat.only_informs else (("!", "yellow"), "caveat")
        yield Text.assemble("  ", sign, f" {label:<12} ", text(caveat.text))
    yield _left_out_summary(ticket) if ticket.criteria.verified.ok else None


def held(ticket: Ticket, *, with_diff: bool = True) -> Text:
    """The diff comes first, so that however long it is, the caveats stay on screen beside the question."""
    asked = ticket.question
    assert asked and asked.held
    return lines(
        diff(f"\n{asked.detail}") if with_diff else None,
        text("\nCommit message:", "bold"),
        _quoted(asked.held.message.rstrip()),
        text(""),
        *_evidence(ticket),
        text(f"\n{labels().questions[asked.kind]}:", "bold"),
        _quoted(asked.text),
    )


def _quoted(content: str) -> Text:
    """The bar marks every line as quoted, so that none looks like the host's own output."""
    return text("\n".join(f"  │ {line}" for line in content.split("\n")))


def criterion(name: str, result: Criterion) -> Text:
    return Text.assemble(
        "  ",
        mark(result.ok),
        f" {name.replace('_', ' '):<12} ",
        text(clipped(result.evidence.partition("\n")[0], 400).replace("\n", " ")),
    )


def left_out(steps: Sequence[LeftOut]) -> Text:
    return lines(
        text("\nThese steps of the project's CI are not run as checks:", "bold"),
        *(indented(str(step)) for step in steps),
    )


def _left_out_summary(ticket: Ticket) -> Text | None:
    names = listed((headline(step.command, 30) for step in ticket.left_out), 3)
    return text(f"  – {'not run':<12} from CI: {names} (remit show {ticket.id})", "dim") if names else None


def question(ticket: Ticket) -> Text:
    asked = ticket.question
    assert asked
    grants = [*(f"the path {path}" for path in asked.paths), *map(str, asked.grants)]
    return lines(
        text(f"\n{labels().questions[asked.kind]}:", "bold"),
        _quoted(asked.text),
        diff("\n" + asked.detail) if asked.detail else None,
        lines(text("Yes grants:", "bold"), *(indented(grant) for grant in grants)) if grants else None,
        text("Defer leaves it to a separate, draft ticket.", "dim") if "defer" in asked.choices else None,
    )


def mandate(ticket: Ticket) -> Text:
    mandate = ticket.mandate
    grants = (
        f"{grant} (by {grant.by}" + (f', for "{grant.quote}")' if grant.quote else ")") for grant in mandate.grants
    )
    rows = {
        "asked by": f"{mandate.requester} ({mandate.origin})",
        "target": ticket.order.repo and f"{ticket.order.target} in {ticket.order.repo}",
        "after": ", ".join(ticket.after),
        "paths": "none: read-only" if mandate.read_only else listed(mandate.paths, 50),
        "deny": listed(mandate.deny, 50),
        "granted": "; ".join(grants),
        "checks": "; ".join(map(str, mandate.checks)),
        "not run": f"\n{'':<11}".join(map(str, ticket.left_out)),
        "accept": f"\n{'':<11}".join(mandate.acceptance),
        "land": "" if mandate.land == "auto" else mandate.land,
        "sandbox": "none" if ticket.order.sandbox == "none" else ticket.order.image or "",
    }
    return lines(*(Text.assemble((f"  {label:<9}", "dim"), text(value)) for label, value in rows.items() if value))


def diff(patch: str) -> Text:
    def style(line: str) -> str:
        return next((style for start, style in _DIFF_STYLES.items() if line.startswith(start)), "")

    return lines(*(text(line.removesuffix("\r"), style(line)) for line in redacted(patch).rstrip("\n").split("\n")))


def board(tickets: Sequence[Ticket], stored: Sequence[Ticket], width: int) -> Text:
    if not tickets:
        return text('No tickets yet. Start one with `remit run "your task"`, or queue one with `remit add`.')
    rules = Board({ticket.id: ticket.card for ticket in stored})
    critical = path if len(path := rules.critical_path()) > 1 else []
    id_width = max(len(ticket.id) for ticket in tickets)
    rows = []
    for ticket in tickets:
        status = _status(ticket)
        status.pad_right(8 - len(status))
        notes = text("; ".join(_board_notes(ticket, rules)), "dim")
        title = text(ticket.title)
        title.truncate(max(20, width - id_width - 13 - notes.cell_len), overflow="ellipsis")
        row = Text.assemble(f"{ticket.id:<{id_width}}  ", status, " ", title, "  ", notes)
        row.rstrip()
        rows.append(row)
    return lines(*rows, text(f"\nCritical path: {' → '.join(critical)}") if critical else None)


def _board_notes(ticket: Ticket, rules: Board) -> Iterator[str]:
    if ticket.unfinished:
        yield f"follow-up {ticket.latest.status}"
    if ticket.card.finished:
        return
    if ticket.card.on_branch:
        yield "not merged yet"
    if ticket.question and ticket.question.held:
        yield "needs approval"
    if ticket.priority:
        yield f"priority {ticket.priority}"
    if ticket.assignee:
        yield f"for {ticket.assignee}"
    if ticket.held_by:
        yield f"after {listed(ticket.held_by)}"
    if blockers := [rules.cards[id] for id in rules.blockers(ticket.id)]:
        stuck = ("failed", "stopped", "draft")
        yield "after " + listed(
            f"{card.id} ({card.status})" if card.status in stuck and card.status != ticket.status else card.id
            for card in blockers
        )
    if blocked := rules.dependants.get(ticket.id):
        yield f"blocks {listed(blocked, 4)}"


def _status(ticket: Ticket) -> Text:
    return Text("undone") if ticket.undone_by else Text(ticket.status, _STATUS_STYLES.get(ticket.status, ""))
