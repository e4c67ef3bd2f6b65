"""Events of a panel. `remit.panels.state` builds the panel's state from them."""

from typing import Literal

from pydantic import JsonValue

from remit.domain.frozen import Frozen

Ending = Literal["whole", "cut", "interrupted", "failed"]
"""`cut` means that a limit ended it, and is final. An `interrupted` or `failed` member speaks again on resuming."""


class PanelEvent(Frozen):
    panel: str = ""
    """Which of a gate's review panels it is: `review-1`, `review-2`. Empty if the ticket is the panel."""


class Convened(PanelEvent):
    """The panel started. A second one replaces the config, once the question is divided among the members."""

    kind: Literal["convened"] = "convened"
    brief: dict[str, JsonValue]
    key: str = ""
    """In a gate, identifies the change, so that it is not reviewed twice."""


class RoundOpened(PanelEvent):
    kind: Literal["round_opened"] = "round_opened"
    round: int
    title: str


class Speaking(PanelEvent):
    """Part of a streaming statement. It replaces the text from character `start` on, since a retry starts over."""

    kind: Literal["speaking"] = "speaking"
    member: str
    round: int
    start: int = 0
    text: str


class Stated(PanelEvent):
    """A member's statement ended, complete or not."""

    kind: Literal["stated"] = "stated"
    member: str
    round: int
    text: str
    ending: Ending = "whole"
    reason: str = ""


class Interjected(PanelEvent):
    """The user spoke in the pause after `round`."""

    kind: Literal["interjected"] = "interjected"
    round: int
    action: Literal["add", "ask", "go", "stop"]
    text: str = ""


class Concluded(PanelEvent):
    kind: Literal["concluded"] = "concluded"
    result: dict[str, JsonValue]
