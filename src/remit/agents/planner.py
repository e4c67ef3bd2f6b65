"""The Planner, which turns a specification into tickets, and the sub-agent that first maps the code for it."""

import re
from dataclasses import dataclass
from typing import Literal

from pydantic import ConfigDict, Field, field_validator

from remit.agents.function import Function
from remit.agents.instructions import standing_instructions
from remit.agents.manager import file_overview
from remit.agents.prompting import describe, prompt, quoted, sections
from remit.agents.subagents import Assignment, run_subagent
from remit.agents.tokens import room_for_input, shortened, tokens_in
from remit.agents.tools.executor_tools import ExecutorTools
from remit.agents.tools.shared_tools import SharedTools
from remit.agents.tools.tool import Outcome
from remit.domain.errors import LimitReached
from remit.domain.mandate import Mandate
from remit.domain.plan import MAX_TICKETS, Audit, Planned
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
    # The schema requires every list, but parsing accepts a missing one as empty.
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
    def _empty_as_none(cls, given: object) -> object:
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


async def map_code(shared: SharedTools) -> Outcome:
    persona = shared.personas.get("cartographer")
    model = shared.caller.models.chosen("subagent", persona.model)
    parent = ExecutorTools(shared, "planner", model)
    return await run_subagent(parent, Assignment("map", _MAP_TASK, model, persona=persona))


@dataclass(frozen=True)
class Planner:
    shared: SharedTools
    allowed: Mandate
    code_map: str

    async def propose(self, number: int, refused: str = "") -> Tickets:
        """Asks for a plan. The answer for each `number` is stored, and so paid for once."""
        caller, system = self.shared.caller, prompt("tickets", most=MAX_TICKETS)
        needed = sections(
            standing_instructions(self.shared),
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
        except ContextTooLong as error:
            raise error.explained(
                "the specification is too long for the Planner's model.", "Plan it in parts, or use another model."
            ) from None

    def _repository(self, room: int) -> str:
        target = self.shared.target
        name = next((path for path in target.paths if path.casefold().partition(".")[0] == "readme"), None)
        readme = printable(((name and target.read(name)) or b"").decode(errors="replace")).strip()
        return sections(
            quoted("files", shortened(file_overview(target.paths), room // 6)),
            readme and quoted("readme", shortened(readme, min(room // 6, 4_000))),
            self.code_map and quoted("map", shortened(self.code_map, room // 3)),
        )


def refusal(form: Tickets, found: Audit) -> str:
    """Returns what the Planner is told about a plan that failed the audit."""
    overlaps = [
        f"{overlap.first!r} and {overlap.second!r} could run at the same time, and their paths overlap "
        f"({listed(overlap.globs)}). Give them separate paths, or put one after the other"
        for overlap in found.overlaps
    ]
    return sections(
        quoted("your_last_plan", form.model_dump_json(exclude_defaults=True)),
        "The host's audit found these faults in it. Fix them, and give the whole plan again.",
        quoted("faults", bulleted([*found.faults, *overlaps][:_SHOWN_FAULTS])),
    )
