"""All that `remit show` tells of a ticket."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from rich.text import Text

from remit.cli.views import screens
from remit.cli.views.terminal import indented, lines, mark, spending, text
from remit.domain import events
from remit.domain.documents import ticket_document
from remit.domain.wording import headline
from remit.store import Store
from remit.store.record import Record


@dataclass(frozen=True)
class TicketDetails:
    record: Record

    @classmethod
    def read(cls, store: Store, id: str) -> Self:
        return cls(Record.read(store, id))

    def document(self) -> dict[str, Any]:
        kept = self.record.last(events.Kept)
        return ticket_document(self.record.ticket) | {
            "diff": self.record.text(kept.diff) if kept else "",
            "comments": [it.model_dump(exclude={"kind"}) for it in self.record.all(events.Commented)],
            "reviews": [
                it.model_dump(exclude={"kind", "key"}) | {"attachments": list(map(self._attachment, it.attachments))}
                for it in self.record.all(events.Reviewed)
            ],
            "set_aside": [
                {
                    "reasons": it.reasons,
                    "patch": self.record.text(it.patch),
                    "file": str(self.record.blobs.path(it.patch)),
                }
                for it in self.record.all(events.SetAside)
            ],
        }

    def screen(self) -> Text:
        ticket, kept = self.record.ticket, self.record.last(events.Kept)
        spent = [text(f"  {agent:<12} {spending(usage)}") for agent, usage in ticket.usage_by_agent.items()]
        outside = [text(f"  The Executor is {name}, an outside agent.")] if (name := ticket.order.agent) else []
        return lines(
            screens.ending(ticket),
            _section("Request", indented(ticket.order.request.strip())),
            _section("Mandate", screens.mandate(ticket)),
            _section("Comments", *(indented(f"{it.by}: {it.text}") for it in self.record.all(events.Commented))),
            _section("Agents", *outside, *spent),
            _section("Checks run", *map(self._run, self.record.all(events.CheckRan))),
            _section("Reviews", *map(self._review, self.record.all(events.Reviewed))),
            _section("Diff", *([screens.diff(self.record.text(kept.diff))] if kept and kept.files else [])),
            _section("Set aside", *map(self._patch, self.record.all(events.SetAside))),
        )

    def _run(self, run: events.CheckRan) -> Text:
        cell = run.cell
        words = f" {run.purpose:<20} {headline(cell.command, 80)}: {cell.outcome}" + " (flaky)" * cell.flaky
        whole = f"  {self.record.blobs.path(cell.log)}" if cell.log else ""
        return Text.assemble("  ", mark(cell.passed), text(words), text(whole, "dim"))

    def _review(self, review: events.Reviewed) -> Text:
        files = [f"{it.name}  {self._viewable(it) or '(missing)'}" for it in review.attachments]
        return lines(
            Text.assemble("  ", mark(not review.findings), text(f" {review.persona}")),
            indented(review.summary, by=4),
            *(indented(f"- {finding}", "yellow", by=4) for finding in review.findings),
            indented("\n".join(files) or "Nothing was attached.", "dim", by=4),
        )

    def _attachment(self, it: events.Attachment) -> dict[str, str | None]:
        file = self._viewable(it)
        return {"name": it.name, "media_type": it.media_type, "sha256": it.blob, "file": str(file) if file else None}

    def _viewable(self, attachment: events.Attachment) -> Path | None:
        """The blob under a second name, since viewers go by the suffix."""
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

    def _patch(self, set_aside: events.SetAside) -> Text:
        return lines(
            *(indented(f"{path}: {why}") for path, why in set_aside.reasons.items()),
            indented(f"To take it: git apply {self.record.blobs.path(set_aside.patch)}", "dim"),
            screens.diff(self.record.text(set_aside.patch)),
        )


def _section(title: str, *parts: Text) -> Text | None:
    return lines(text(f"\n{title}", "bold"), *parts) if parts else None
