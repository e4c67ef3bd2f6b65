"""The output of `remit show`."""

import base64
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from rich.text import Text

from remit.cli.views import screens
from remit.cli.views.terminal import indented, lines, mark, text
from remit.display.numbers import spending
from remit.domain import events
from remit.domain.documents import ticket_document
from remit.domain.outcome import Outcome
from remit.domain.secrets import redacted_bytes
from remit.domain.wording import clipped, headline
from remit.store import Store
from remit.store.record import TicketRecord
from remit.tickets.drafts import with_present_plan


class TicketDetails:
    def __init__(self, store: Store, id: str) -> None:
        self._store = store
        record = TicketRecord.read(store, id)
        self.record = replace(record, ticket=with_present_plan(store, record.ticket))

    def document(self) -> dict[str, Any]:
        diff = self.record.diff
        return ticket_document(self.record.ticket) | {
            "diff": self.record.whole_text(diff.text) if diff else "",
            "comments": [comment.model_dump(exclude={"kind"}) for comment in self.record.all(events.Commented)],
            "reviews": [
                review.model_dump(exclude={"kind", "key"})
                | {"attachments": list(map(self._attachment, review.attachments))}
                for review in self.record.all(events.Reviewed)
            ],
            "set_aside": list(map(self._set_aside_document, self.record.all(events.SetAside))),
        }

    def _set_aside_document(self, aside: events.SetAside) -> dict[str, Any]:
        file, patch = self.record.blobs.path(aside.patch), self.record.whole_text(aside.patch)
        exact = redacted_bytes(file.read_bytes()) if file.exists() and "\ufffd" in patch else None
        return {
            "reasons": aside.reasons,
            "restored": [label for label in aside.reasons if self.record.is_restored(aside, label)],
            "patch": patch,
            **({"patch_base64": base64.b64encode(exact).decode()} if exact else {}),
            "file": str(file),
        }

    def screen(self) -> Text:
        ticket, diff = self.record.ticket, self.record.diff
        comments = self.record.all(events.Commented)
        usage_lines = [text(f"  {agent:<12} {spending(usage)}") for agent, usage in ticket.usage_by_agent.items()]
        outside = [text(f"  The Executor is {name}, an outside agent.")] if (name := ticket.order.agent) else []
        return lines(
            screens.ending(ticket, self._store, with_diff=False),
            _section("Request", indented(ticket.order.request.strip())),
            _section("Attached", *(indented(file.name) for file in ticket.order.attachments)),
            _section("Fetched", *(indented(clipped(issue, 2_000)) for issue in ticket.order.issues)),
            _section("First landing and follow-ups", *map(self._outcome, ticket.outcomes)),
            _section("Mandate", screens.mandate(ticket)),
            _section("Comments", *(indented(f"{comment.by}: {comment.text}") for comment in comments)),
            _section("Agents", *outside, *usage_lines),
            _section("Checks run", *map(self._check_run, self.record.all(events.CheckRan))),
            _section("Reviews", *map(self._review, self.record.all(events.Reviewed))),
            _section("Diff", *([screens.diff(self.record.text(diff.text))] if diff and ticket.files else [])),
            _section("Set aside", *map(self._set_aside, self.record.all(events.SetAside))),
        )

    def _outcome(self, outcome: Outcome) -> Text:
        is_replaced = outcome.commit and outcome.commit not in self.record.ticket.commits
        facts = (outcome.status, "its commit was replaced" if is_replaced else "", spending(outcome.usage))
        return lines(
            Text.assemble(
                text(f"  {outcome.by}: {headline(outcome.request, 200)}"),
                text(f"  {' · '.join(filter(None, facts))}", "dim"),
            ),
            *(
                Text.assemble("  ", screens.criterion(name, result))
                for name, result in outcome.criteria
                if result.evidence
            ),
            *(indented(f"! {caveat.text}", "yellow", by=4) for caveat in outcome.caveats),
            indented(outcome.reason, by=4) if outcome.reason else None,
        )

    def _check_run(self, run: events.CheckRan) -> Text:
        cell = run.cell
        summary = f" {run.purpose:<20} {headline(cell.command, 80)}: {cell.outcome}" + " (flaky)" * cell.flaky
        log_path = f"  {self.record.blobs.path(cell.log)}" if cell.log else ""
        return Text.assemble("  ", mark(cell.passed), text(summary), text(log_path, "dim"))

    def _review(self, review: events.Reviewed) -> Text:
        files = [f"{file.name}  {self._viewable_file(file) or '(missing)'}" for file in review.attachments]
        return lines(
            Text.assemble("  ", mark(not review.findings), text(f" {review.persona}")),
            indented(review.summary, by=4),
            *(indented(f"- {finding}", "yellow", by=4) for finding in review.findings),
            indented("\n".join(files) or "Nothing was attached.", "dim", by=4),
        )

    def _attachment(self, attachment: events.Attachment) -> dict[str, str | None]:
        file = self._viewable_file(attachment)
        return {
            "name": attachment.name,
            "media_type": attachment.media_type,
            "sha256": attachment.blob,
            "file": str(file) if file else None,
        }

    def _viewable_file(self, attachment: events.Attachment) -> Path | None:
        """Links the blob under a name with the attachment's suffix, which image and video viewers need."""
        blob = self.record.blobs.path(attachment.blob)
        if not blob.exists():
            return None
        named = blob.with_suffix(Path(attachment.name).suffix)
        if not named.exists():
            try:
                named.hardlink_to(blob)
            except FileExistsError:
                pass
            except OSError:
                shutil.copyfile(blob, named)
        return named

    def _set_aside(self, aside: events.SetAside) -> Text:
        record = self.record
        back = {label for label in aside.reasons if record.is_restored(aside, label)}
        later = " (but it landed in a later round)" if record.ticket.delivered else " (but it is back in the work)"
        is_out = back != aside.reasons.keys()
        return lines(
            *(indented(f"{label}: {why}{later * (label in back)}") for label, why in aside.reasons.items()),
            indented(f"To apply it: git apply {record.blobs.path(aside.patch)}", "dim") if is_out else None,
            screens.diff(record.text(aside.own.text)) if is_out else None,
        )


def _section(title: str, *parts: Text) -> Text | None:
    return lines(text(f"\n{title}", "bold"), *parts) if parts else None
