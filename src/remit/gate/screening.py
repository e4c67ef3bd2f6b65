"""What goes back to the Executor once, before a model is paid to judge or a person is asked."""

from collections.abc import Sequence

from remit.agents.prompting import prompt, sections
from remit.domain import events
from remit.domain.flags import Flag
from remit.domain.proof import Findings
from remit.domain.ticket import EXECUTOR
from remit.domain.wording import bulleted, listed
from remit.gate.gaps import Gap, NewMessage, describe_doubts
from remit.gate.unrequested import UNREQUESTED
from remit.store import Journal


def screen(journal: Journal, rounds: int, found: Findings, flags: Sequence[Flag], ignored: Sequence[str]) -> None:
    """Raises a Gap if there is anything that the Executor has not heard of yet."""
    told = {doubt for sent_back in journal.all(events.SentBack) for doubt in sent_back.doubts}
    doubts = {*found.needs_approval, *(flag.id for flag in flags), *ignored}
    if doubts - told and journal.rounds_used < rounds:
        tests = {"obsolete": found.obsolete, "already_failing": found.already_failing}
        text = sections(
            *(prompt(name, tests=bulleted(sorted(its)[:50])) for name, its in tests.items() if its),
            prompt("flagged", flags=bulleted(flag.text for flag in flags[:50])) if flags else "",
            prompt("ignored", files=bulleted(ignored[:50])) if ignored else "",
        )
        reasons = (describe_doubts(found, flags), ignored and f"an ignore rule keeps out {listed(ignored)}")
        raise Gap("verified", "; ".join(str(reason) for reason in reasons if reason), text, doubts)

    *before, latest = _set_aside_by_claim(journal)
    earlier = {label for reasons in before for label in reasons}
    # What a command makes again at each run is taken out again, and the message already leaves it out.
    if any(label not in earlier or why.startswith(UNREQUESTED) for label, why in latest.items()):
        reason = f"more had to be set aside: {listed(latest)}"
        raise Gap("in_scope", reason, "More of the work had to be set aside.") if earlier else NewMessage()


def describe_set_aside(journal: Journal) -> str:
    """Tells the Executor what was set aside since it last finished."""
    lines = bulleted(f"{label}: {why}" for label, why in list(_set_aside_by_claim(journal)[-1].items())[:50])
    return lines and prompt("set_aside", changes=lines)


def _set_aside_by_claim(journal: Journal) -> list[dict[str, str]]:
    """What was set aside after each of the Executor's claims to be finished, since the last follow-up."""
    claims: list[dict[str, str]] = [{}]
    for event in journal.events:
        match event:
            case events.FollowedUp():
                claims = [{}]
            case events.Finished() if event.agent == EXECUTOR:
                claims.append({})
            case events.SetAside():
                claims[-1] |= event.reasons
    return claims
