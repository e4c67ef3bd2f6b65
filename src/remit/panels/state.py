"""A panel as its events make it. The moderator, the terminal, the transcript and a page all read this."""

from collections.abc import Callable, Iterable

from remit.domain import events
from remit.domain.wording import headline
from remit.panels.config import Member, PanelConfig
from remit.panels.result import Result
from remit.store import Journal


def agent_of(panel: str, member: str, round: int) -> str:
    """Each turn is a conversation of its own, so one that was cut off leaves nothing open for the next."""
    return f"{panel}-{member}.{round}".removeprefix("-")


class PanelState:
    brief: PanelConfig

    def __init__(self, history: Iterable[events.Event], panel: str = "") -> None:
        """`panel` tells apart those that one ticket's gate held. A ticket that is a panel has just the one."""
        self.panel = panel
        self.convened = False
        self.titles: dict[int, str] = {}
        self.speaking: dict[tuple[int, str], str] = {}
        """The words so far of each statement under way, by round and member."""
        self.interjections: list[events.Interjected] = []
        self.result: Result | None = None
        self.on_change: Callable[[], None] = lambda: None
        self._stated: dict[tuple[int, str], events.Stated] = {}
        for event in history:
            self._hear(event)

    def take_down(self, journal: Journal, event: events.Event) -> None:
        self._hear(event)  # first, so that the journal's listener finds it here
        journal.record(event)
        self.on_change()

    def _hear(self, event: events.Event) -> None:
        if not isinstance(event, events.PanelEvent) or event.panel != self.panel:
            return
        match event:
            case events.Convened():
                self.brief, self.convened = PanelConfig.model_validate(event.brief), True
            case events.RoundOpened():
                self.titles[event.round] = event.title
            case events.Speaking():
                key = event.round, event.member
                self.speaking[key] = self.speaking.get(key, "")[: event.start] + event.text
            case events.Stated():
                self.speaking.pop((event.round, event.member), None)
                self._stated[event.round, event.member] = event
            case events.Interjected():
                self.interjections.append(event)
            case events.Concluded():
                self.result = Result.model_validate(event.result)

    @property
    def is_settled(self) -> bool:
        """False for a result that still lacks its judgement, which resuming asks for again."""
        return bool(self.result and (self.result.judged or not self.brief.has_judge))

    @property
    def statements(self) -> list[events.Stated]:
        """By round, then by seat."""
        keys = ((number, seat.name) for number in sorted(self.titles) for seat in self.brief.seats)
        return [self._stated[key] for key in keys if key in self._stated]

    @property
    def heard(self) -> list[events.Stated]:
        """Those with words in them, by round and then by alias, which hides the order of the seats."""
        spoken = (stated for stated in self.statements if stated.text.strip())
        return sorted(spoken, key=lambda stated: (stated.round, self.seat(stated.member).alias))

    def stated(self, round: int, member: str) -> events.Stated | None:
        return self._stated.get((round, member))

    def seat(self, member: str) -> Member:
        return next(seat for seat in self.brief.seats if seat.name == member)

    def describe(self, member: str) -> str:
        seat = self.seat(member)
        place = self.brief.options[seat.option - 1] if seat.option else seat.role.partition(":")[0]
        details = ", ".join(filter(None, (headline(place, 80), seat.persona, seat.model)))
        return f"{member} ({details})" if details else member
