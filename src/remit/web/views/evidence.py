"""The evidence that the host recorded for a ticket's work."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from remit.domain import events
from remit.domain.contender import Contender, contender_name
from remit.domain.conversation import Usage
from remit.domain.probes import Unnoticed
from remit.domain.ticket import EXECUTOR
from remit.store import Store
from remit.store.record import TicketRecord
from remit.web.views.authors import Authors, writers_until
from remit.web.views.diffs import File, files_in
from remit.web.views.panel import Panel, panel_of

MEDIA = ("image/png", "image/jpeg", "image/gif", "image/webp", "video/webm", "video/mp4")
"""Media types that cannot run script. SVG and HTML can, so they are not here."""
_CANDIDATE = "new code, new tests"


class MatrixRun(NamedTuple):
    run: events.CheckRan
    earlier: bool = False
    """Whether the work has changed since this run."""
    baseline_from: str | None = None
    """The ticket whose final checks serve as this one's baseline."""


class Evidence:
    def __init__(self, store: Store, record: TicketRecord) -> None:
        self.store = store
        self.record = record
        self.kept = record.last(events.Kept)
        self.is_truncated = bool(self.kept and record.is_truncated(self.kept.diff))
        self.runs = record.all(events.CheckRan)
        self.reviews = record.all(events.Reviewed)
        self.comments = record.all(events.Commented)
        self.later_requests = [message for message in record.all(events.Heard) if message.standing == "request"]

    @cached_property
    def files(self) -> list[File]:
        return files_in(self.record.text(self.kept.diff)) if self.kept else []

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

    def files_of(self, contender: Contender) -> list[File]:
        return files_in(self.record.text(contender.diff)) if contender.diff else []

    def usage_of(self, contender: Contender) -> Usage:
        return self.record.ticket.usage_by_agent.get(contender_name(contender.number), Usage())

    @staticmethod
    def reasons(aside: events.SetAside, files: list[File]) -> Iterator[tuple[str, str | None, str]]:
        """Each path, its hunk's number if the rest of the file stayed, and the reason. A name may itself end in #N."""
        paths = {file.path for file in files}
        for label, why in aside.reasons.items():
            hunk = None if label in paths else re.fullmatch(r"(.+)#(\d+)", label, re.DOTALL)
            yield (hunk[1], hunk[2], why) if hunk else (label, None, why)

    @property
    def set_aside(self) -> list[tuple[events.SetAside, list[File]]]:
        return [(aside, files_in(self.record.text(aside.patch))) for aside in self.record.all(events.SetAside)]

    @cached_property
    def matrix(self) -> dict[str, list[MatrixRun]]:
        """Returns, for each purpose, the runs on the last tree that was checked for it."""
        matrix: dict[str, list[MatrixRun]] = {}
        for run in self.runs:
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
        """Takes the baseline from the ticket that landed the base, since a daemon does not check that tree again."""
        previous = self.store.landed(self.kept.base) if self.kept else None
        if not previous or previous.mandate.deliver != "merge":  # A person's merge makes a tree that no gate has seen.
            return []
        wanted = {run.cell.command for run in self.runs}
        runs = TicketRecord.read(self.store, previous.id).all(events.CheckRan)
        cells = {run.cell.command: run.cell for run in runs if run.purpose == _CANDIDATE}
        inherited = (cell.model_copy(update={"log": None}) for command, cell in cells.items() if command in wanted)
        return [
            MatrixRun(events.CheckRan(purpose="baseline", cell=cell), baseline_from=previous.id) for cell in inherited
        ]

    @property
    def rounds(self) -> list[list[events.Event]]:
        """Groups each of the Executor's `finish` calls with the gate's response."""
        rounds: list[list[events.Event]] = []
        for event in (entry.event for entry in self.record.milestones):
            if isinstance(event, events.Finished) and event.agent == EXECUTOR:
                rounds.append([event])
            elif rounds and isinstance(event, events.Judged | events.SentBack | events.Delivered):
                rounds[-1].append(event)
        return rounds

    @property
    def panel(self) -> Panel | None:
        return panel_of(self.record)

    @cached_property
    def blobs(self) -> dict[str, str]:
        """Maps each of the ticket's blobs to the media type that it is safe to serve as."""
        texts = [kept.diff for kept in self.record.all(events.Kept)] + [run.cell.log for run in self.runs]
        texts += [aside.patch for aside in self.record.all(events.SetAside)]
        texts += [contender.diff for contender in self.record.ticket.contenders]
        attached = (file for review in self.reviews for file in review.attachments)
        types = {file.blob: file.media_type if file.media_type in MEDIA else "text/plain" for file in attached}
        return dict.fromkeys(filter(None, texts), "text/plain") | types

    def authors(self) -> dict[str, Authors]:
        """Returns who changed each file. The first call reads every tool call."""
        kept = self.record.history.last("kept")
        writers = writers_until(self.store, self.record.ticket.id, kept.seq if kept else 0)
        return {file.path: writers.of(file.path) for file in self.files}
