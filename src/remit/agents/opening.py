"""The parts of the opening message that spare an Executor its first steps: the map, and what the set-up proved."""

from remit.agents.instructions import general_tokens
from remit.agents.prompting import quoted, sections
from remit.agents.repository_map import repository_map
from remit.agents.tokens import shortened, tokens_in
from remit.agents.tools.shared_tools import SharedTools
from remit.domain import events
from remit.domain.baseline import Baseline
from remit.domain.wording import counted

_MAP_TOKENS, _BASELINE_TOKENS = 1_000, 1_000
_MAX_NOTES = 10


def map_of_target(shared: SharedTools) -> str:
    ticket = shared.caller.journal.ticket
    tokens = min(_MAP_TOKENS, shared.caller.limits.context_tokens // 40)
    drawn = repository_map(shared.target.paths, tokens, " ".join((ticket.order.request, *ticket.mandate.paths)))
    lead = f"The repository has {counted(len(shared.target.paths), 'tracked file')}"
    return f"{lead}:\n{quoted('map', drawn)}" if drawn else f"{lead}."


def proven_setup(shared: SharedTools) -> str:
    proven = shared.caller.journal.last(events.SetUpProven)
    if not proven or shared.caller.journal.ticket.mandate.read_only:
        return ""
    tokens = min(_BASELINE_TOKENS, shared.caller.limits.context_tokens // 25) // (len(proven.baselines) or 1)
    ran = "\n".join(_described(baseline, tokens) for baseline in proven.baselines)
    built = "The worktree is built. After you change what is compiled or generated, build it again, as the host will:"
    return sections(
        ran and f"The host ran the checks before any change:\n{quoted('baseline', ran)}",
        f"{built}\n{quoted('build', chr(10).join(proven.builds))}" if proven.builds else "",
    )


def _described(baseline: Baseline, tokens: int) -> str:
    """The commands are always whole. The failures get what room is left."""
    lines = [f"`{baseline.check}`: {baseline.outcome}, in {max(1, round(baseline.seconds))} s"]
    if baseline.for_one:
        lines.append(f"  To run fewer tests: `{baseline.for_one}`")
    tokens -= tokens_in("\n".join(lines))
    if baseline.failing:
        shown = [name for name in baseline.failing if (tokens := tokens - tokens_in(name) - 1) > 0]
        lines.append(f"  Already failing: {baseline.failures(max(1, len(shown)))}")
    elif baseline.output:
        lines.append(shortened(baseline.output, tokens))
    return "\n".join(lines)


def note_problems(shared: SharedTools) -> None:
    """Tells the user of the instructions and skills that agents will not get, or not whole."""
    problems = [*shared.instructions.problems, *shared.skills.problems]
    if (size := sum(tokens_in(file.text) for file in shared.instructions.general)) > (room := general_tokens(shared)):
        problems.insert(0, f"the instructions are about {size:,} tokens, so the longest are cut to fit {room:,}")
    if len(problems) > _MAX_NOTES:
        problems[_MAX_NOTES:] = [f"{counted(len(problems) - _MAX_NOTES, 'more problem')} with instructions or skills"]
    for problem in problems:
        shared.caller.journal.record(events.Noted(text=problem))
