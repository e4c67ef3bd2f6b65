"""Saving the form in which a draft is edited."""

from collections.abc import Iterable

from remit.app import App
from remit.domain.errors import RemitError
from remit.domain.secrets import redacted
from remit.domain.ticket import Ticket
from remit.domain.wording import PROSE_MARKS, listed, printable, visible
from remit.tickets import board
from remit.tickets.drafts import Rewrite
from remit.web.requests import priority_in


def save_draft(app: App, draft: Ticket, form: dict[str, str], by: str) -> None:
    """The page masks secrets and spells out invisible characters. What was left as it was shown keeps its real text."""
    mandate, request = draft.mandate, form.get("request", "")
    rewrite = Rewrite(
        request=None if request.strip() == printable(redacted(draft.order.request)).strip() else request,
        paths=_changed_lines(form.get("paths", ""), mandate.paths),
        checks=_changed_lines(form.get("checks", ""), map(str, mandate.checks)),
        acceptance=_changed_lines(form.get("acceptance", ""), mandate.acceptance, f"\t{PROSE_MARKS}"),
    )
    named = form.get("after", "").replace("，", ",").replace(",", " ").split()
    if unknown := [id for id in named if not app.store.find(id)]:
        raise RemitError(f"there is no ticket {listed(unknown)} for it to come after.")
    after, priority = board.blockers_named(app, named), priority_in(form.get("priority", "0"))
    added, removed = [id for id in after if id not in draft.after], [id for id in draft.after if id not in after]
    new_priority = None if priority == draft.priority else priority
    if rewrite != Rewrite() or added or removed or new_priority is not None:
        board.edit(app, draft.id, by, priority=new_priority, after=added, not_after=removed, rewrite=rewrite)


def _changed_lines(text: str, before: Iterable[str], allowed: str = "") -> list[str] | None:
    real = {visible(redacted(item), allowed).strip(): item for item in before}
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    return None if lines == list(real) else [real.get(line, line) for line in lines]
