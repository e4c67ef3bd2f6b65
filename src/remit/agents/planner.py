"""The Planner, who turns a specification into tickets, and the cartographer, who first maps the code for it."""

import re
from dataclasses import dataclass
from typing import Literal

from pydantic import ConfigDict, Field, field_validator

from remit.agents.briefing import standing_instructions
from remit.agents.budget import GaveUp, LimitReached
from remit.agents.function import Function
from remit.agents.manager import overview
from remit.agents.prompting import describe, prompt, quoted, sections
from remit.agents.subagents import Assignment, run_subagent
from remit.agents.tokens import room_for_input, shortened, tokens_in
from remit.agents.tools.executor_tools import ExecutorTools, SharedTools
from remit.agents.tools.tool import Outcome
from remit.domain.mandate import Mandate
from remit.domain.plan import MOST_TICKETS, Audit, Planned
from remit.domain.wording import bulleted, headline, listed, printable
from remit.git import Tree
from remit.models import ContextTooLong
from remit.projects import installed_programs

_FORM_TOKENS = 600
_SHOWN_FAULTS = 40
_NOT_CODE = re.compile(
    r"(?i)(.*/)?(readme|licen[cs]e|copying|notice|\.git\w+|\.editorconfig|remit\.toml"
    r"|.*\.(md|markdown|rst|txt|adoc|pdf|png|jpe?g|gif|svg))"
)
_MAP_TASK = (
    "Map this repository for a Planner, who cannot read it and will split the request into tickets. Report the parts "
    "that the request touches and what it can reuse; files that several changes would share; the dependencies; where "
    "tests live and the command that runs them; and tests that pin behaviour which the request changes."
)


class PlannedTicket(Function):
    # The model is asked for every list, and forgiven for leaving out an empty one.
    model_config = ConfigDict(
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
        json_schema_extra={"required": ["key", "title", "description", "acceptance", "paths", "checks", "after"]},
    )

    key: str
    title: str
    description: str
    acceptance: list[str] = Field(default_factory=list)
    paths: list[str]
    checks: list[str] = Field(default_factory=list)
    after: list[str] = Field(default_factory=list)
    review: Literal["qa", "reviewer"] | None = None

    @field_validator("review", mode="before")
    @classmethod
    def _none_in_words(cls, given: object) -> object:
        return None if given in ("", "none") else given

    def planned(self) -> Planned:
        return Planned(
            key=self.key,
            title=headline(printable(self.title), 200),
            description=printable(self.description),
            acceptance=tuple(printable(criterion) for criterion in self.acceptance if criterion),
            paths=tuple(self.paths),
            checks=tuple(filter(None, self.checks)),
            after=tuple(dict.fromkeys(filter(None, self.after))),
            review=self.review,
        )


class Tickets(Function):
    """Give the whole plan."""

    name = "tickets"

    tickets: list[PlannedTicket]

    def plan(self) -> list[Planned]:
        return [ticket.planned() for ticket in self.tickets]


def has_code(tree: Tree) -> bool:
    return not all(map(_NOT_CODE.fullmatch, tree.paths))


async def map_code(team: SharedTools) -> Outcome:
    persona, models = team.personas.get("cartographer"), team.caller.models
    model = models.chosen("subagent", persona.model) if persona.model else models.get("subagent")
    return await run_subagent(
        ExecutorTools(team, "planner", model), Assignment("map", _MAP_TASK, model, persona=persona)
    )


@dataclass(frozen=True)
class Planner:
    team: SharedTools
    allowed: Mandate
    code_map: str

    async def propose(self, number: int, refused: str = "") -> Tickets:
        """The plan with this `number` is paid for once."""
        caller, system = self.team.caller, prompt("tickets", most=MOST_TICKETS)
        needed = sections(
            standing_instructions(self.team),
            f"Installed programs: {installed_programs()}",
            describe(self.allowed),
            quoted("specification", caller.journal.ticket.order.request),
            refused,
        )
        room = room_for_input(caller.limits.context_tokens) - _FORM_TOKENS - tokens_in(system + needed)
        if room < 400:
            raise LimitReached("the specification leaves the Planner no room to plan", "context_tokens")
        try:
            text = sections(self._repository(room), needed)
            return await caller.fill("planner", Tickets, system, text, key=f"plan {number}")
        except ContextTooLong:
            raise GaveUp(
                "the specification is too long for the Planner's model.\nPlan it in parts, or use another model."
            ) from None

    def _repository(self, room: int) -> str:
        target = self.team.target
        name = next((path for path in target.paths if path.casefold().partition(".")[0] == "readme"), None)
        readme = printable(((name and target.read(name)) or b"").decode(errors="replace")).strip()
        return sections(
            quoted("files", shortened(overview(target.paths), room // 6)),
            readme and quoted("readme", shortened(readme, min(room // 6, 4_000))),
            self.code_map and quoted("map", shortened(self.code_map, room // 3)),
        )


def refusal(form: Tickets, found: Audit) -> str:
    """What the Planner is told of a plan that did not pass."""
    overlaps = [
        f"{overlap.first!r} and {overlap.second!r} could run at the same time, and their paths overlap "
        f"({listed(overlap.globs)}). Give them separate paths, or put one after the other"
        for overlap in found.overlaps
    ]
    return sections(
        quoted("your_last_plan", form.model_dump_json(exclude_defaults=True)),
        "The host's audit found these faults in it. Mend them, and give the whole plan again.",
        quoted("faults", bulleted([*found.faults, *overlaps][:_SHOWN_FAULTS])),
    )
