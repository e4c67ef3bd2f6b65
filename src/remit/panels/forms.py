"""The forms that the judge's model fills in."""

from functools import cache
from typing import Any

from pydantic import BaseModel, Field, create_model

from remit.agents.function import Function
from remit.panels.kind import Section
from remit.panels.result import Fix, Ruling, Weight


class Parts(Function):
    """Name the parts."""

    name = "parts"

    parts: list[str]


class ScoreEntry(BaseModel):
    option: int
    criterion: str
    score: int = Field(description="From 1, poor, to 5, excellent")


class FaultEntry(BaseModel):
    option: int
    claim: str = Field(description="The fault, in a line, and the reason for your ruling")
    ruling: Ruling = Field(
        description="avoidable: true, but ordinary care prevents it. exaggerated: false or overstated"
    )
    fix: Fix = Field("moderate", description="How hard it is to fix")
    quote: str


class ConcessionEntry(BaseModel):
    option: int
    quote: str = Field(description="From that option's own advocate")


class EvidenceEntry(BaseModel):
    option: int
    supports: bool = Field(description="False if it tells against the theory")
    observed: bool = Field(description="True if it was seen in code, output or the background; false if inferred")
    quote: str


class FindingEntry(BaseModel):
    title: str
    detail: str = ""
    weight: Weight = "medium"
    path: str | None = Field(None, description="For code: the file, from the repository's root")
    line: int | None = None
    quote: str


class Judgement(Function):
    """Give your judgement."""

    name = "judgement"

    scores: list[ScoreEntry] = Field(default_factory=list, description="One for each option on each criterion")
    faults: list[FaultEntry] = Field(default_factory=list)
    concessions: list[ConcessionEntry] = Field(default_factory=list)
    evidence: list[EvidenceEntry] = Field(default_factory=list)
    findings: list[FindingEntry] = Field(default_factory=list, description="The weightiest first")
    summary: str = Field(description="What the person should take from this, in a few sentences")
    unraised: list[str] = Field(default_factory=list, description="Options worth a look that nobody raised")
    confirm_first: list[str] = Field(default_factory=list, description="Facts to confirm before deciding")
    risks: list[str] = Field(default_factory=list, description="The one or two main risks")


@cache
def judgement_form(sections: tuple[Section, ...], options: int, criteria: tuple[str, ...]) -> type[Function]:
    """Returns the form with only these sections, so that a judge is not tempted to fill in the rest."""
    known = Judgement.model_fields
    names = (*sections, "summary", "unraised", "confirm_first", "risks")
    fields: dict[str, Any] = {name: (known[name].annotation, known[name]) for name in names}
    # The schema is stricter than parsing. The audit catches a mistake, which then costs one entry, not the form.
    bounds: dict[str, dict[str, Any]] = {
        "option": {"minimum": 1, "maximum": options},
        "score": {"minimum": 1, "maximum": 5},
        "criterion": {"enum": list(criteria)},
    }

    class Bounded(Function):
        name = Judgement.name

        @classmethod
        def model_json_schema(cls, *arguments: Any, **keywords: Any) -> dict[str, Any]:
            schema = super().model_json_schema(*arguments, **keywords)
            for entry in schema.get("$defs", {}).values():
                for name in bounds.keys() & entry["properties"]:
                    entry["properties"][name] |= bounds[name]
            return schema | {"required": list(names)}

    return create_model("Judgement", __base__=Bounded, __doc__=Judgement.__doc__, **fields)
