"""The evidence that the host recorded for a ticket's work."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from remit.domain import events
from remit.domain.contender import Contender, contender_name
from remit.domain.conversation import Usage
from remit.domain.diff import FileCount, StoredDiff
from remit.domain.probes import Unnoticed
from remit.domain.proof import Cell
from remit.domain.secrets import redacted
from remit.domain.ticket import EXECUTOR
from remit.store import Store
from remit.store.record import TicketRecord
from remit.web.views.authors import Authors, writers_until
from remit.web.views.diffs import File, Line, counts_in, files_in
from remit.web.views.panel import Panel, panel_of

MEDIA = ("image/png", "image/jpeg", "image/gif", "image/webp", "video/webm", "video/mp4")
"""Media types that cannot run script. SVG and HTML can, so they are not here."""
_CANDIDATE = "new code, new tests"


class MatrixRun(NamedTuple):
    run: events.CheckRan
    earlier: bool = False
    """Whether the work has changed since this run."""
    baseline_from: str | None = None
    """The ticket whose checks serve as this one's baseline."""


class AsideItem(NamedTuple):
    path: str
    hunk: str | None
    """Its number, if the rest of the file stayed."""
    why: str
    is_restored: bool


class Evidence:
    def __init__(self, store: Store, record: TicketRecord) -> None:
        self.store = store
        self.record = record
        self.kept = record.kept
        self.diff = record.diff
        self.is_truncated = bool(self.diff and record.is_truncated(self.diff.text))
        self.runs = record.all(events.CheckRan)
        self.reviews = record.all(events.Reviewed)
        self.comments = record.all(events.Commented)
        self.later_requests = [message for message in record.all(events.Heard) if message.standing == "request"]

    @cached_property
    def files(self) -> list[File]:
        return self._files(self.diff) if self.diff else []

    def _files(self, diff: StoredDiff) -> list[File]:
        """Every file, with git's figures. One that lies past the cut in a long diff has no lines."""
        shown: dict[str, list[Line]] = {}
        for file in files_in(self.record.text(diff.text)):
            shown.setdefault(file.path, []).extend(file.lines)  # A file that became a link comes twice.
        counts = ((redacted(count.path), count) for count in self._counts(diff))
        return [File(path, shown.get(path, []), count.added, count.removed) for path, count in counts]

    def _counts(self, diff: StoredDiff) -> tuple[FileCount, ...]:
        return counts_in(self.record.whole_text(diff.text)) if diff.counts is None else diff.counts

    @cached_property
    def unnoticed(self) -> dict[str, dict[int, list[str]]]:
        """The changes that no test noticed, by path and line, where the diff shows that line."""
        shown = {(file.path, line.new) for file in self.files for line in file.lines}
        found: dict[str, dict[int, list[str]]] = {}
        for probe in self.record.ticket.probes.unnoticed:
            if (probe.path, probe.line) in shown:
                found.setdefault(probe.path, {}).setdefault(probe.line, []).append(probe.change)
        return found

    @property
    def unnoticed_elsewhere(self) -> list[Unnoticed]:
        """Those in a deleted file, or past the point where a long diff is cut."""
        probes = self.record.ticket.probes.unnoticed
        return [probe for probe in probes if probe.line not in self.unnoticed.get(probe.path, ())]

    def diff_of(self, contender: Contender) -> StoredDiff | None:
        for contended in reversed(self.record.all(events.Contended)):
            if isinstance(kept := contended.event, events.Kept) and kept.diff == contender.diff:
                return kept.own
        return StoredDiff(text=contender.diff, patch=contender.diff) if contender.diff else None

    def files_of(self, contender: Contender) -> list[File]:
        return self._files(diff) if (diff := self.diff_of(contender)) else []

    def usage_of(self, contender: Contender) -> Usage:
        return self.record.ticket.usage_by_agent.get(contender_name(contender.number), Usage())

    @property
    def set_aside(self) -> Iterator[tuple[events.SetAside, list[AsideItem], list[File]]]:
        for aside in self.record.all(events.SetAside):
            files = self._files(aside.own)
            paths = {*aside.own.paths, *(file.path for file in files)}
            yield aside, [self._aside_item(aside, label, paths) for label in aside.reasons], files

    def _aside_item(self, aside: events.SetAside, label: str, paths: set[str]) -> AsideItem:
        hunk = None if label in paths else re.fullmatch(r"(.+)#(\d+)", label, re.DOTALL)  # A name may end in #N.
        path, number = (hunk[1], hunk[2]) if hunk else (label, None)
        return AsideItem(path, number, aside.reasons[label], self.record.is_restored(aside, label))

    @cached_property
    def matrix(self) -> dict[str, list[MatrixRun]]:
        """Returns, for each purpose, the runs on the last tree that was checked for it."""
        matrix: dict[str, list[MatrixRun]] = {}
        for run in _runs_behind(self.record):
            before = matrix.get(run.purpose, [])
            same_tree = [other for other in before if other.run.cell.tree == run.cell.tree]
            if run.purpose == _CANDIDATE and not same_tree:
                for purpose in matrix.keys() - {"baseline"}:
                    matrix[purpose] = [MatrixRun(other.run, earlier=True) for other in matrix[purpose]]
            others = (other for other in same_tree if other.run.cell.command != run.cell.command)
            matrix[run.purpose] = [*others, MatrixRun(run)]
        if "baseline" not in matrix and (inherited := self._inherited_baseline()):
            matrix["baseline"] = inherited
        return matrix

    def _inherited_baseline(self) -> list[MatrixRun]:
        """Another ticket's run on the base. 0.1.0 did not record whose: it was the ticket that landed the base."""
        if latest := {reused.cell.command: reused for reused in self.record.all(events.BaselineReused)}:
            return [_baseline_from(reused.ticket, reused.cell) for reused in latest.values()]
        previous = self.store.landed(self.kept.base) if self.kept else None
        if not previous or previous.mandate.deliver != "merge":  # A person's merge makes a tree that no gate has seen.
            return []
        wanted = {run.cell.command for run in self.runs}
        runs = _runs_behind(TicketRecord.read(self.store, previous.id))
        cells = {run.cell.command: run.cell for run in runs if run.purpose == _CANDIDATE}
        inherited = (cell.model_copy(update={"log": None}) for command, cell in cells.items() if command in wanted)
        return [_baseline_from(previous.id, cell) for cell in inherited]

    @property
    def rounds(self) -> list[list[events.Event]]:
        """Groups each of the Executor's `finish` calls with the gate's response."""
        rounds: list[list[events.Event]] = []
        for event in (entry.event for entry in self.record.milestones):
            if isinstance(event, events.Finished) and event.agent == EXECUTOR:
                rounds.append([event])
            elif rounds and isinstance(event, events.Judged | events.SentBack | events.Batched | events.Delivered):
                rounds[-1].append(event)
        return rounds

    @property
    def panel(self) -> Panel | None:
        return panel_of(self.record)

    @cached_property
    def blobs(self) -> dict[str, str]:
        """Maps each of the ticket's blobs to the media type that it is safe to serve as."""
        texts = [kept.diff for kept in self.record.all(events.Kept)] + [run.cell.log for run in self.runs]
        diffs = (self.diff, *map(self.diff_of, self.record.ticket.contenders))
        texts += [diff.patch for diff in diffs if diff]
        texts += [aside.patch for aside in self.record.all(events.SetAside)]
        texts += [contender.diff for contender in self.record.ticket.contenders]
        attached = (
            *self.record.ticket.order.attachments,
            *(file for review in self.reviews for file in review.attachments),
        )
        types = {file.blob: file.media_type if file.media_type in MEDIA else "text/plain" for file in attached}
        return dict.fromkeys(filter(None, texts), "text/plain") | types

    def authors(self) -> dict[str, Authors]:
        """Returns who changed each file. The first call reads every tool call."""
        kept = self.record.history.last("kept")
        writers = writers_until(self.store, self.record.ticket.id, kept.seq if kept else 0)
        return {file.path: writers.of(file.path) for file in self.files}


def _baseline_from(ticket: str, cell: Cell) -> MatrixRun:
    return MatrixRun(events.CheckRan(purpose="baseline", cell=cell), baseline_from=ticket)


def _runs_behind(record: TicketRecord) -> list[events.CheckRan]:
    return [event for event in record.current if isinstance(event, events.CheckRan)]
