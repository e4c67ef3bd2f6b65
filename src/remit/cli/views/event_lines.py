"""Events as single lines."""

import json

from rich.text import Text

from remit.cli.views.terminal import text
from remit.domain import events
from remit.domain.conversation import ToolCall
from remit.domain.wording import counted, headline, listed
from remit.panels.result import Result, ending

_WIDTH = 160
_TELLING_ARGUMENTS = ("command", "pattern", "path", "task", "goal", "question", "reason", "summary")


def event_line(event: events.Event) -> Text | None:
    """None for an event that says nothing to a person."""
    return notable(event) or _step(event) or _life(event) or _board(event) or _panel(event)


def notable(event: events.Event) -> Text | None:
    """What stays on screen above the live view."""
    match event:
        case events.Mandated(mandate=mandate):
            granted = f"; granted: {listed(map(str, mandate.grants))}" if mandate.grants else ""
            return _line("scope", ("read-only" if mandate.read_only else listed(mandate.paths)) + granted, "cyan")
        case events.SetUpProven() if event.added or event.left_out:
            added = [_line("from CI", command, "cyan") for command in event.added]
            return Text("\n").join([*added, *(_line("left out", str(it), "dim") for it in event.left_out)])
        case events.SetAside():
            return _line("set aside", listed(f"{path} ({why})" for path, why in event.reasons.items()), "yellow")
        case events.SentBack():
            return _line("sent back", event.reason, "yellow")
        case events.Reviewed():
            outcome = counted(len(event.findings), "finding") if event.findings else "passed"
            attached = listed(it.name for it in event.attachments) or "nothing"
            return _line("review", f"{event.persona}: {outcome}; attached {attached}", "cyan")
        case events.Concluded() if event.panel:
            result = Result.model_validate(event.result)
            found = counted(len(result.findings), "finding") if result.judged else "its statements are not merged"
            titles = listed((headline(it.title, 60) + " [unverified]" * (not it.verified) for it in result.findings), 3)
            return _line("panel", f"{found}: {titles}" if titles else found, "cyan")
        case events.Stated() if event.panel and event.ending != "whole":
            return _line("panel", f"{event.member} {ending(event)}", "yellow")
        case events.Retrying():
            return _line("retrying", f"in {event.seconds:g} s: {event.cause}", "yellow")
        case events.MemoryProposed():
            return _line("memory", f"{event.text} (to keep it: remit memory accept {event.memory})", "cyan")
        case events.Noted():
            return Text.assemble(_line("note", "", "yellow"), text(event.text))
    return None


def describe_call(call: ToolCall) -> str:
    try:
        arguments = dict(json.loads(call.arguments))
    except (ValueError, TypeError, RecursionError):
        arguments = {}
    subject = next((str(arguments[name]) for name in _TELLING_ARGUMENTS if name in arguments), "")
    return f"{call.name} {headline(subject, _WIDTH)}".rstrip()


def _step(event: events.Event) -> Text | None:
    match event:
        case events.Replied() if event.reply.text.strip():
            return _line(event.agent, event.reply.text, "dim")
        case events.ToolStarted():
            return _line(event.agent, describe_call(event.call))
        case events.ToolEnded(result=result) if not result.ok:
            return _line("", result.text if result.text.startswith("Error") else result.text.rpartition("\n")[2], "dim")
        case events.Spawned(parent="gate"):
            return _line(event.agent, "starts, on a clean checkout")
        case events.Spawned():
            return _line(event.agent, f"starts, on {listed(event.paths) or 'nothing (read-only)'}")
        case events.Folded() | events.Summarised():
            return _line(event.agent, f"older turns {event.kind}", "dim")
        case events.Installing():
            return _line("install", event.command)
        case events.CheckRan(cell=cell):
            return _line("check", f"{event.purpose}: {headline(cell.command, 80)}: {cell.outcome}")
        case events.Judged():
            verdict = "done" if event.done and not event.gaps else "not done"
            return _line(
                "manager",
                verdict + (f"; unrequested: {listed(event.unrequested)}" if event.unrequested else ""),
            )
    return None


def _life(event: events.Event) -> Text | None:
    match event:
        case events.Opened():
            return _line("opened", event.order.request)
        case events.Approved() | events.StopRequested() | events.Undone():
            return _line(event.kind.replace("_requested", ""), f"by {event.by}")
        case events.Answered() | events.FollowedUp():
            return _line(event.kind.replace("_", " "), f"{event.by}: {event.text}")
        case events.Delivered():
            return _line("delivered", event.commit[:7] if event.commit else "a report", "green")
        case events.Ended():
            return _line(event.status, event.reason, "bold")
    return None


def _board(event: events.Event) -> Text | None:
    match event:
        case events.Prioritised():
            return _line("priority", f"{event.priority}, by {event.by}")
        case events.Assigned():
            return _line("assigned", f"to {event.person or 'an agent'}, by {event.by}")
        case events.Reordered():
            return _line("after", f"{listed(event.after) or 'nothing'}, by {event.by}")
        case events.Commented():
            return _line("comment", f"{event.by}: {event.text}")
        case events.MarkedDone():
            return _line("done", f"marked so by {event.by}", "bold")
        case events.Heard():
            return _line("heard", f"{event.by} ({event.standing}): {event.text}")
        case events.Published():
            return _line("published", event.url, "green")
        case events.Merged():
            return _line("merged", "its branch is in the target", "green")
    return None


def _panel(event: events.Event) -> Text | None:
    match event:
        case events.RoundOpened():
            return _line("panel", f"round {event.round}: {event.title}", "cyan")
        case events.Stated() if event.ending != "whole":
            return _line(event.member, ending(event), "yellow")
        case events.Interjected() if event.action != "go":
            return _line("person", f"{event.action} {event.text}")
        case events.Concluded():
            return _line("panel", f"concluded. {Result.model_validate(event.result).summary}", "cyan")
    return None


def _line(label: str, words: str, style: str = "") -> Text:
    return Text.assemble(text(f"{label:<9} ", style), text(headline(words, _WIDTH * 2)))
