"""The Manager, which has no tools: it locks the scope, and judges the result from the host's evidence."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pydantic import BaseModel, Field, field_validator

from remit.agents.caller import Caller
from remit.agents.function import Function
from remit.agents.prompting import describe, prompt, quoted, sections
from remit.agents.request_context import attached_images, request_context
from remit.agents.tokens import IMAGE_TOKENS, room_for_input, shortened, tokens_in
from remit.domain import events
from remit.domain.actions import MANAGER_MAY_GRANT
from remit.domain.errors import LimitReached
from remit.domain.mandate import MCP_ORIGIN, Mandate, grant_by_quote
from remit.domain.scope import clean_glob, intersection
from remit.domain.wording import bulleted, printable
from remit.models import ContextTooLong
from remit.store import Stopped

_LISTED_FILES = 300
_FUNCTION_TOKENS = 12_000  # for unchanged code around the hunks
FORM_TOKENS = 1_200  # the system prompt, the form, and a retry
_NO_ROOM = "the request leaves the Manager no room to read the work"


class Need(BaseModel):
    # Not a Literal: the host drops any other action, rather than asking again.
    action: str = Field(json_schema_extra={"enum": list(MANAGER_MAY_GRANT)})
    quote: str


class Scope(Function):
    """Lock the scope of the request."""

    name = "scope"

    paths: list[str]
    deny: list[str] = Field(default_factory=list)
    acceptance: list[str]
    needs: list[Need] = Field(default_factory=list)

    @field_validator("paths", "deny")
    @classmethod
    def _clean(cls, globs: list[str]) -> list[str]:
        return [clean_glob(glob) for glob in globs]


class Verdict(Function):
    """Say whether the request is met."""

    name = "verdict"

    done: bool
    gaps: list[str] = Field(default_factory=list)
    unrequested: list[str] = Field(default_factory=list)


class _StopField(BaseModel):
    stop_condition_met: bool = Field(False, description="The request or the work meets the stop condition")


class ScopeWithStop(_StopField, Scope):
    """Lock the scope of the request."""


class VerdictWithStop(_StopField, Verdict):
    """Say whether the request is met."""


@dataclass(frozen=True)
class Submission:
    """What the Manager judges."""

    key: str
    """Equal for the same claim about the same change, which needs no second verdict."""
    summary: str
    files: Sequence[str] = ()
    diffs: Sequence[str] = ()
    """One for each file."""
    diffs_in_functions: Sequence[str] = ()
    """The same, with the function around each hunk."""
    results: str = ""
    """What the host ran and saw."""
    advice: str = ""
    """What a review panel said."""


async def lock_scope(caller: Caller, files: Collection[str]) -> Mandate:
    order, mandate = caller.journal.ticket.order, caller.journal.ticket.mandate
    fixed = order.scope_given or mandate.read_only
    text = sections(
        quoted("files", shortened(file_overview(files), caller.limits.context_tokens // 10)),
        f"The user has fixed what may change, so your paths and deny are not used:\n{describe(mandate)}" * fixed,
        _stop_condition(mandate),
        quoted("request", order.request),
        _background(caller),
    )
    try:
        # The target may move before the scope is recorded, and that is no reason to pay for it again.
        kind, key = ScopeWithStop if mandate.stop_when else Scope, mandate.model_dump_json() + order.request
        form = await caller.fill("manager", kind, prompt("scope"), text, key, images=attached_images(caller.journal))
    except ContextTooLong as error:
        raise error.explained(
            "the request is too long for the Manager's model.", "Shorten it, or use another model."
        ) from None
    _stop_if_condition_met(form, mandate)
    if mandate.rules:
        # The rule sets the upper bound: the Manager can narrow its paths, and grant nothing.
        paths = form.paths and (intersection(form.paths, mandate.paths) or mandate.paths)
        return mandate.locked(mandate.paths if fixed else paths, form.deny, filter(str.strip, form.acceptance))
    needs = () if mandate.origin == MCP_ORIGIN else form.needs
    grants = (grant_by_quote(need.action, need.quote, order.request) for need in needs)
    return mandate.locked(
        paths=mandate.paths if fixed else form.paths,
        deny=() if fixed else form.deny,
        acceptance=filter(str.strip, form.acceptance),
        grants=(grant for grant in grants if grant and not mandate.allows(grant.action)),
    )


async def judge(caller: Caller, work: Submission) -> tuple[Verdict, bool]:
    """Returns the verdict, and whether the Manager saw the whole diff."""
    ticket = caller.journal.ticket
    known = sections(
        what_was_asked(caller), describe(ticket.mandate), _answers(caller), _stop_condition(ticket.mandate)
    )
    form = VerdictWithStop if ticket.mandate.stop_when else Verdict
    key, images = work.key + ticket.mandate.stop_when, attached_images(caller.journal)
    room = room_for_input(caller.limits.context_tokens) - FORM_TOKENS - tokens_in(known) - IMAGE_TOKENS * len(images)
    while room > 300:
        advice = work.advice and sections(prompt("advised"), quoted("review_panel", shortened(work.advice, room // 4)))
        share = room * 3 // 4 - (tokens_in(advice) if advice else 0)
        if ticket.mandate.read_only:
            shown, whole = quoted("report", shortened(work.summary, share)), True
        else:
            shown, whole = _describe_change(work, max(share, room // 4))
        results = work.results and quoted("results", shortened(work.results, room // 5))
        text = sections(known, shown, results, advice)
        try:
            verdict = await caller.fill("manager", form, prompt("verdict"), text, key, images=images)
        except ContextTooLong as error:
            if (room := min(room, tokens_in(text)) // 2) <= 300:
                raise error.explained(_NO_ROOM + ".", "Shorten it, or use another model.") from None
            continue
        _stop_if_condition_met(verdict, ticket.mandate)
        return verdict, whole
    raise LimitReached(_NO_ROOM, "context_tokens")


def what_was_asked(caller: Caller) -> str:
    return sections(
        quoted("request", caller.journal.ticket.order.request), _background(caller), _later_requests(caller)
    )


def _stop_condition(mandate: Mandate) -> str:
    lead = "Set stop_condition_met if this holds. The work then ends, and a person is told:"
    return mandate.stop_when and f"{lead}\n{quoted('stop_condition', mandate.stop_when)}"


def _stop_if_condition_met(form: Function, mandate: Mandate) -> None:
    if isinstance(form, _StopField) and form.stop_condition_met:
        raise Stopped(f"the Manager found that its stop condition is met: {mandate.stop_when}")


def _background(caller: Caller) -> str:
    return request_context(caller.journal, caller.limits.context_tokens // 20)


def _later_requests(caller: Caller) -> str:
    journal = caller.journal
    later = [f"{message.by}: {message.text}" for message in journal.all(events.Heard) if message.standing != "context"]
    if not later:
        return ""
    kept = journal.last(events.Kept)
    landed = kept and kept.changes and kept.changes.with_earlier
    where = "on the branch" if journal.ticket.delivered_on else "merged"
    lead = "These came later, from someone allowed to ask, and are part of the request."
    rest = f" The earlier work is {where} already, so the diff holds only the rest." if landed else ""
    return f"{lead}{rest}\n{quoted('later_requests', shortened(bulleted(later), caller.limits.context_tokens // 10))}"


def _describe_change(work: Submission, tokens: int) -> tuple[str, bool]:
    lead = sections(
        quoted("engineers_summary", shortened(work.summary, tokens // 10)),
        quoted("changed_files", shortened(printable("\n".join(work.files)), tokens // 5)),
    )
    room = tokens - tokens_in(lead)
    diffs = _with_functions(work, min(room - sum(map(tokens_in, work.diffs)), _FUNCTION_TOKENS) - len(work.diffs))
    diff = shorten_evenly(diffs, room)
    return sections(lead, quoted("diff", diff)), diff == "".join(diffs)


def _with_functions(work: Submission, spare: int) -> list[str]:
    """Shows whole functions in as many files as the spare tokens allow."""
    diffs = list(work.diffs)
    costs = [tokens_in(wide) - tokens_in(plain) for plain, wide in zip(diffs, work.diffs_in_functions, strict=True)]
    for index in sorted(range(len(diffs)), key=costs.__getitem__):
        if (spare := spare - costs[index]) >= 0:
            diffs[index] = work.diffs_in_functions[index]
    return diffs


def shorten_evenly(parts: Sequence[str], tokens: int) -> str:
    """Shortens the largest files' diffs first, so that one long file cannot push another out of sight."""
    shown = list(parts)
    left = tokens
    for done, index in enumerate(sorted(range(len(parts)), key=lambda index: len(parts[index]))):
        shown[index] = shortened(parts[index], left // (len(parts) - done))
        left -= tokens_in(shown[index])
    return shortened("".join(shown), tokens)


def _answers(caller: Caller) -> str:
    asked = {event.question.key: event.question for event in caller.journal.all(events.Asked)}
    lines = [
        f"The engineer asked: {asked[answer.key].text}\n  The user answered: {answer.choice or answer.text}"
        + " (it is left to a separate ticket, so it is no gap here)" * bool(answer.draft)
        for answer in caller.journal.all(events.Answered)
        if asked[answer.key].kind != "tests" and answer.text
    ]
    return quoted("answers", bulleted(lines)) if lines else ""


def file_overview(files: Collection[str]) -> str:
    """Lists every file, or for a large repository its top folders."""
    if len(files) <= _LISTED_FILES:
        return printable("\n".join(files))
    for depth in (3, 2, 1):
        groups = Counter("/".join(path.split("/")[:depth]) + "/" * (path.count("/") >= depth) for path in files)
        if len(groups) <= _LISTED_FILES:
            break
    return printable("\n".join(f"{name} ({n} files)" if name.endswith("/") else name for name, n in groups.items()))
