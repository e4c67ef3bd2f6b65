"""A ticket's agents, their state, and their transcript."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from remit.domain import events
from remit.domain.contender import contender_name
from remit.domain.conversation import ToolCall, Usage
from remit.domain.ticket import EXECUTOR, Ticket
from remit.store import Store
from remit.store.history import History
from remit.store.record import TicketRecord
from remit.web.views.diffs import File, files_in

MANAGER = "manager"
_AGENTS_BY_MODE = {"manager": (MANAGER, EXECUTOR), "coder": (EXECUTOR,), "chat": (EXECUTOR,)}
_AGENT_BY_PHASE = {"scoping": MANAGER, "judging": MANAGER, "working": EXECUTOR, "planning": "planner"}

_PAGE_SIZE = 150
_CONTENDER = contender_name(0).removesuffix("0")
_HIDDEN_KINDS = ("worked", "pending", "measured", "claimed", "entered", "landing", "kept", "finished", "speaking")


class Agent(NamedTuple):
    name: str
    depth: int
    usage: Usage
    state: str
    """`running`, `waiting`, `done`, `failed` or `todo`, as for a ticket."""
    call: ToolCall | None
    spawned: events.Spawned | None


class Changes(NamedTuple):
    files: list[File]
    is_partial: bool


def latest_changes(store: Store, record: TicketRecord) -> Changes:
    """The worktree's diff as a worker last read it, or else the work as it was last saved."""
    live, saved = store.outputs(record.ticket.id).live_diff(), record.history.last("kept")
    if live and record.ticket.status == "running" and not (saved and saved.seq > live.seq):
        return Changes(files_in(live.patch), live.left_out > 0)
    kept = record.last(events.Kept)
    return Changes(files_in(record.text(kept.diff)), record.is_truncated(kept.diff)) if kept else Changes([], False)


class Activity:
    def __init__(self, record: TicketRecord) -> None:
        self.record = record
        self.phase = entered.phase if (entered := record.last(events.Entered)) else "preparing"

    @property
    def pending(self) -> tuple[str, ...]:
        pending, kept = self.record.history.last("pending"), self.record.history.last("kept")
        if pending and isinstance(pending.event, events.Pending) and not (kept and kept.seq > pending.seq):
            return pending.event.files
        return self.record.ticket.files

    @cached_property
    def agents(self) -> list[Agent]:
        """Lists the agents depth first, each followed by its sub-agents."""
        ticket = self.record.ticket
        spawned = {event.agent: event for event in self.record.all(events.Spawned)}
        returned = {event.agent: event.ok for event in self.record.all(events.Returned)}
        contenders = {contender_name(contender.number): contender.outcome for contender in ticket.contenders}
        returned |= {name: outcome != "dropped" for name, outcome in contenders.items() if outcome != "working"}
        is_contest = bool(contenders) and "chosen" not in contenders.values()
        built_in = _AGENTS_BY_MODE.get(ticket.order.mode, ())
        names = list(dict.fromkeys((*built_in, *spawned, *contenders, *ticket.usage_by_agent)))
        parents = {name: event.parent for name, event in spawned.items() if event.parent in names}
        if MANAGER in built_in:
            parents |= dict.fromkeys((EXECUTOR, *contenders), MANAGER)

        def descendants(parent: str | None, depth: int) -> Iterator[Agent]:
            for name in (candidate for candidate in names if parents.get(candidate) == parent):
                if name == EXECUTOR and is_contest:
                    continue
                returns = name in spawned or name in contenders
                has_turn = name not in returned if returns else agents_by_phase(ticket).get(self.phase) == name
                busy = has_turn and ticket.status == "running"
                state = "todo" if name not in returned else "done" if returned[name] else "failed"
                if not returns and ticket.status == "done":
                    state = "done"
                elif has_turn and ticket.status == "waiting":
                    state = "waiting"
                usage, call = ticket.usage_by_agent.get(name, Usage()), self._running_call(name) if busy else None
                yield Agent(name, depth, usage, "running" if busy else state, call, spawned.get(name))
                yield from descendants(name, depth + 1)

        return list(descendants(None, 0))

    def _running_call(self, agent: str) -> ToolCall | None:
        entries = _latest(self.record.history, 20, agent)
        ended = {entry.event.result.call_id for entry in entries if isinstance(entry.event, events.ToolEnded)}
        started = (entry.event.call for entry in reversed(entries) if isinstance(entry.event, events.ToolStarted))
        return next((call for call in started if call.id not in ended), None)


def agents_by_phase(ticket: Ticket) -> Mapping[str, str]:
    """Returns the agent that works in each phase."""
    return {"judging": "judge"} if ticket.order.mode == "panel" else _AGENT_BY_PHASE


class Transcript:
    """The last page of a history. A result whose call is on the previous page gets an entry of its own."""

    def __init__(self, history: History, agent: str | None) -> None:
        found = _latest(history, _PAGE_SIZE + 1, agent, _HIDDEN_KINDS)
        self.previous_page_end = found.pop(0).seq if len(found) > _PAGE_SIZE else None
        self.entries: list[events.Entry] = []
        self.results: dict[int, events.Entry] = {}
        """Each tool call's result, by the `seq` of the event that started the call."""
        started = {}
        for entry in found:
            event = entry.event
            if isinstance(event, events.ToolStarted):
                started[event.agent, event.call.id] = entry.seq
            if isinstance(event, events.ToolEnded) and (seq := started.get((event.agent, event.result.call_id))):
                self.results[seq] = entry
            elif _is_shown(event, self.entries[-1].event if self.entries else None):
                self.entries.append(entry)


def _latest(history: History, count: int, agent: str | None, without: tuple[str, ...] = ()) -> list[events.Entry]:
    """A contender's steps are stored inside other events, and are shown as its own."""
    if agent and agent.startswith(_CONTENDER):
        own = (entry for entry in history.of_kinds({"contended"}) if _contender_of(entry) == agent)
        return [_unwrapped(entry) for entry in list(own)[-count:]]
    return [_unwrapped(entry) for entry in history.latest(count, agent=agent, without=without)]


def _contender_of(entry: events.Entry) -> str:
    return contender_name(entry.event.contender) if isinstance(entry.event, events.Contended) else ""


def _unwrapped(entry: events.Entry) -> events.Entry:
    if isinstance(entry.event, events.Contended) and isinstance(inner := entry.event.event, events.AgentEvent):
        return entry.model_copy(update={"event": inner.model_copy(update={"agent": _contender_of(entry)})})
    return entry


def _is_shown(event: events.Event, previous: events.Event | None) -> bool:
    """Leaves out a reply that holds only tool calls, and an ending that only repeats its question."""
    if (event.event if isinstance(event, events.Contended) else event).kind in _HIDDEN_KINDS:
        return False
    if isinstance(event, events.Replied):
        return bool(event.reply.text.strip())
    return not (isinstance(event, events.Ended) and isinstance(previous, events.Asked))
