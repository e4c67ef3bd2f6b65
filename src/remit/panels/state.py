"""A panel's state, rebuilt from its events. The moderator, the terminal, the transcript and the web all read it."""

from collections.abc import Callable, Iterable

from remit.domain import events
from remit.domain.wording import headline
from remit.panels.config import Member, PanelConfig
from remit.panels.result import Result
from remit.store import Journal


def agent_name(panel: str, member: str, round: int) -> str:
    """Names the agent for one turn. Each turn is a new conversation, so one that is cut off leaves no open call."""
    return f"{panel}-{member}.{round}".removeprefix("-")


class PanelState:
    config: PanelConfig

    def __init__(self, history: Iterable[events.Event], panel: str = "") -> None:
        """`panel` tells apart the review panels of one ticket's gate. It is empty if the ticket is the panel."""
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
            self._apply(event)

    def record(self, journal: Journal, event: events.Event) -> None:
        self._apply(event)  # first, so that the journal's listener finds it here
        journal.record(event)
        self.on_change()

    def _apply(self, event: events.Event) -> None:
        if not isinstance(event, events.PanelEvent) or event.panel != self.panel:
            return
        match event:
            case events.Convened():
                self.config, self.convened = PanelConfig.model_validate(event.brief), True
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
    def is_complete(self) -> bool:
        """False for a result that still lacks its judgement, which resuming asks for again."""
        return bool(self.result and (self.result.judged or not self.config.has_judge))

    @property
    def statements(self) -> list[events.Stated]:
        """Ordered by round, then by member."""
        keys = ((number, member.name) for number in sorted(self.titles) for member in self.config.seats)
        return [self._stated[key] for key in keys if key in self._stated]

    @property
    def spoken(self) -> list[events.Stated]:
        """The statements that are not blank, by round and then by alias, which hides the members' order."""
        spoken = (stated for stated in self.statements if stated.text.strip())
        return sorted(spoken, key=lambda stated: (stated.round, self.member(stated.member).alias))

    def stated(self, round: int, member: str) -> events.Stated | None:
        return self._stated.get((round, member))

    def member(self, name: str) -> Member:
        return next(member for member in self.config.seats if member.name == name)

    def describe(self, name: str) -> str:
        member = self.member(name)
        role = self.config.options[member.option - 1] if member.option else member.role.partition(":")[0]
        details = ", ".join(filter(None, (headline(role, 80), member.persona, member.model)))
        return f"{name} ({details})" if details else name
