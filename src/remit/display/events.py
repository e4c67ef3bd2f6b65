"""The one wording of each event, for progress, `remit log`, `remit why` and the web's transcript."""

import json
import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from remit.display.calls import describe_call
from remit.display.labels import labels
from remit.display.numbers import duration
from remit.display.translation import ENGLISH, Translator
from remit.domain import events
from remit.domain.contender import Contender
from remit.domain.frozen import Frozen
from remit.domain.mandate import Mandate
from remit.domain.probes import Probes
from remit.domain.wording import headline, listed, visible

Tone = Literal["neutral", "info", "success", "warning", "failure"]

_MAX_LEFT_OUT = 4  # Steps of CI that get a line each.
_SANDBOX_NOTE = re.compile(r"\[The sandbox (?:reached|refused) .{0,500}\]$", re.MULTILINE)


class Description(NamedTuple):
    title: str
    text: str = ""
    """Its first line is a summary, for views that have room for only one."""
    tone: Tone = "neutral"
    body: str | None = None
    """Long content, such as a command's output, for views that can fold it."""


def describe_event(event: events.Event, _: Translator = ENGLISH) -> Description:
    """Says what happened. Who did it is left to the view."""
    groups = (
        *(_model_event, _agent_event, _gate_event, _queue_event, _contest_event),
        *(_ticket_event, _request_event, _board_event, _panel_event),
    )
    described = next(filter(None, (describe(event, _) for describe in groups)), None)
    return described or Description(event.kind.replace("_", " "))


def describe_mandate(mandate: Mandate, _: Translator = ENGLISH) -> str:
    paths = _("paths %(paths)s", paths=_names(mandate.paths) or _("none"))
    parts = [_("read-only") if mandate.read_only else paths]
    if mandate.deny:
        parts.append(_("deny %(paths)s", paths=_names(mandate.deny)))
    if mandate.grants:
        parts.append(_("granted %(grants)s", grants=_names(f"{grant} ({grant.by})" for grant in mandate.grants)))
    parts.append(_("deliver %(mode)s", mode=labels(_).deliveries[mandate.deliver].lower()))
    if mandate.land != "auto" and not mandate.read_only:
        parts.append(labels(_).landings[mandate.land].lower())
    return "; ".join(parts)


def describe_probes(probes: Probes, _: Translator = ENGLISH) -> str:
    parts = [
        _.ngettext(
            "the tests caught %(caught)s of %(num)s small change",
            "the tests caught %(caught)s of %(num)s small changes",
            probes.tried,
            caught=probes.caught,
        )
    ]
    if probes.unreached:
        parts.append(
            _.ngettext("%(num)s place was not probed", "%(num)s places were not probed", len(probes.unreached))
        )
    return "; ".join(parts)


def describe_contender(contender: Contender, _: Translator = ENGLISH) -> str:
    outcome = labels(_).outcomes[contender.outcome].lower()
    place = f" ({contender.branch})" if contender.branch and contender.outcome in ("passed", "dropped") else ""
    summary = ", ".join(filter(None, (contender.executor, outcome))) + place
    return f"{summary}: {contender.reason}" if contender.reason else summary


def statement_ending(stated: events.Stated, _: Translator = ENGLISH) -> str:
    """Says why a panel member's statement is incomplete. Empty for a complete one."""
    if stated.ending == "failed":
        return _("failed: %(reason)s", reason=stated.reason)
    return "" if stated.ending == "whole" else _("cut short: %(reason)s", reason=stated.reason)


def _model_event(event: events.Event, _: Translator) -> Description | None:
    match event:
        case events.Prompted(text=text):
            without_tags = re.sub(r"</?\w+>", " ", text[:1_000])
            return Description(_("Prompt"), " ".join(without_tags.split()), body=text)
        case events.Replied():
            return Description("", event.reply.text)
        case events.Filled(answer=answer):
            text, body = (json.dumps(answer, indent=indent, ensure_ascii=False) for indent in (None, 2))
            return Description(event.form, text, "info", body)
        case events.Retrying():
            wait = _("in %(time)s", time=duration(event.seconds, _))
            return Description(_("Retrying"), f"{wait}: {_.host(event.cause)}", "warning")
        case events.Folded():
            return Description(_("Older turns folded"))
        case events.Summarised():
            return Description(_("Older turns summarised"), body=event.text)
    return None


def _agent_event(event: events.Event, _: Translator) -> Description | None:
    match event:
        case events.ToolStarted():
            return Description("", describe_call(event.call))
        case events.ToolEnded(result=result):
            text = result.text
            if not (result.ok or text.startswith("Error")):  # A failed command's exit status is on its last line.
                text = text.rpartition("\n")[2] + _sandbox_note(text)
            return Description("", f"{result.name}: {text}", "success" if result.ok else "failure", result.text)
        case events.Spawned():
            access = _("may write %(paths)s", paths=_names(event.paths)) if event.paths else _("read-only")
            text = _("on a clean checkout") if event.parent == "gate" else f"{headline(event.task, 80)} ({access})"
            return Description(_("Started"), text, "info", f"{event.task}\n\n{access} · {event.model}")
        case events.Returned(ok=True):
            return Description(_("Returned its result"), tone="success")
        case events.Returned():
            return Description(_("Ended with no result"), tone="failure")
        case events.MemoryProposed():
            how = _("to keep it: remit memory accept %(id)s", id=event.memory)
            return Description(_("Memory"), f"{event.text} ({how})", "info")
    return None


def _gate_event(event: events.Event, _: Translator) -> Description | None:
    match event:
        case events.Installing():
            return Description(_("Install"), headline(event.command, 320))
        case events.SetUpProven():
            steps = [_("from CI: %(command)s", command=command) for command in event.added]
            steps += [_("left out: %(step)s", step=_.host(str(step))) for step in event.left_out[:_MAX_LEFT_OUT]]
            if more := event.left_out[_MAX_LEFT_OUT:]:
                steps.append(_("left out: %(step)s", step=_names(step.command for step in more)))
            text = "\n".join(headline(step, 320) for step in steps) or _("the checks can run on the target")
            return Description(_("Set-up"), text, "success")
        case events.CheckRan(cell=cell):
            purpose = labels(_).check_purposes.get(event.purpose, event.purpose).lower()
            tone: Tone = "success" if cell.passed else "neutral" if runs_on_old_code(event) else "failure"
            outcome = _.host(cell.outcome) + ("" if cell.passed else _sandbox_note(cell.output))
            return Description(_("Check"), f"{purpose}: {headline(cell.command, 80)}: {outcome}", tone, cell.output)
        case events.Probed(probes=probes):
            unnoticed = (f"{probe.path}:{probe.line}: {probe.change}" for probe in probes.unnoticed)
            text = "\n".join([describe_probes(probes, _), *unnoticed])
            return Description(_("Probes"), text, "warning" if probes.unnoticed or probes.unreached else "success")
        case events.Judged():
            is_done = event.done and not event.gaps
            verdict = [_("done") if is_done else _("not done")]
            verdict += [_("unrequested: %(paths)s", paths=_names(event.unrequested))] if event.unrequested else []
            text = "\n".join(["; ".join(verdict), *event.gaps])
            return Description(_("Verdict"), text, "success" if is_done else "failure")
        case events.Reviewed(findings=findings):
            outcome = _.ngettext("%(num)s finding", "%(num)s findings", len(findings)) if findings else _("passed")
            attached = _("attached %(files)s", files=listed(file.name for file in event.attachments) or _("nothing"))
            text = "\n".join([f"{event.persona}: {outcome}; {attached}", *findings])
            return Description(_("Review"), text, "failure" if findings else "success")
        case events.SetAside():
            return Description(
                _("Set aside"), _names(f"{path} ({_.host(why)})" for path, why in event.reasons.items()), "warning"
            )
        case events.SentBack():
            return Description(_("Sent back"), _.host(event.reason), "warning")
        case events.FilesUpdated():
            return Description(_("Merged in"), _names(event.paths))
        case events.Conflicted():
            return Description(_("Conflict"), _names(event.paths), "warning")
    return None


def _queue_event(event: events.Event, _: Translator) -> Description | None:
    match event:
        case events.BaselineReused(cell=cell):
            purpose = _("baseline from %(ticket)s", ticket=event.ticket)
            text = f"{purpose}: {headline(cell.command, 80)}: {_.host(cell.outcome)}"
            return Description(_("Check"), text, "success", cell.output)
        case events.Batched():
            text = f"{_names(event.tickets)}: {_.host(event.problem) or _('passed')}"
            return Description(_("Batch"), text, "warning" if event.problem else "success")
        case events.TargetBusy():
            return Description(
                _("Queue"), _("the target keeps moving, so this waits for a pause in its commits"), "warning"
            )
    return None


def _contest_event(event: events.Event, _: Translator) -> Description | None:
    match event:
        case events.Contended():
            inner = describe_event(event.event, _)
            name = _("Contender %(number)s", number=event.contender)
            return inner._replace(title=f"{name} · {inner.title}" if inner.title else name)
        case events.ContenderChanged(contender=contender):
            tones: dict[str, Tone] = {"dropped": "warning", "chosen": "success"}
            name = _("Contender %(number)s", number=contender.number)
            return Description(name, describe_contender(contender, _), tones.get(contender.outcome, "info"))
    return None


def runs_on_old_code(run: events.CheckRan) -> bool:
    """Whether the check ran without the change, where a failure is no fault of the work."""
    return run.purpose.startswith(("baseline", "old code"))


def _ticket_event(event: events.Event, _: Translator) -> Description | None:
    match event:
        case events.Mandated(mandate=mandate):
            text = describe_mandate(mandate, _)
            if event.difference or mandate.version > 1:
                cause = event.difference or _("changed by a person")
                text = _("version %(number)s, %(cause)s", number=mandate.version, cause=cause) + f": {text}"
            return Description(_("Mandate"), text, "info")
        case events.Asked(question=question):
            text = _.host(question.text) if question.kind in ("tests", "land") else question.text
            return Description(labels(_).questions[question.kind], text, "warning")
        case events.Noted():
            return Description(_("Note"), _.host(event.text), "warning")
        case events.Delivered():
            place = f"{event.commit} ({event.branch})" if event.commit and event.branch else event.commit
            return Description(_("Delivered"), place or event.branch or _("a report"), "success")
        case events.Published():
            return Description(_("Published"), event.url, "success")
        case events.Merged():
            return Description(_("Merged"), event.commit or "", "success")
        case events.Ended():
            tones: dict[str, Tone] = {"done": "success", "failed": "failure", "waiting": "warning"}
            return Description(
                labels(_).statuses[event.status], _.host(event.reason), tones.get(event.status, "neutral")
            )
    return None


def _request_event(event: events.Event, _: Translator) -> Description | None:
    match event:
        case events.Opened():
            return Description(_("Opened"), event.order.request.strip(), "info")
        case events.Approved():
            return Description(_("Approved"), tone="info")
        case events.Resumed():
            return Description(_("Resumed"), _names(filter(None, (event.model, *event.checks, *event.allow))), "info")
        case events.Answered():
            answer = labels(_).choices.get(event.choice or "", event.text)
            result = event.draft or event.message
            return Description(_("Answered"), f"{answer} → {result}" if result else answer, "info")
        case events.FollowedUp():
            return Description(_("Follow-up"), event.text, "info")
        case events.Heard():
            kind = {"request": _("request"), "context": _("context"), "ci": "CI", "conflict": _("conflict")}[
                event.standing
            ]
            return Description(_("Message"), f"({kind}) {event.text}", "info")
        case events.StopRequested():
            return Description(_("Stop requested"), tone="info")
        case events.Undone():
            return Description(_("Undone"), event.commit, "warning")
    return None


def _board_event(event: events.Event, _: Translator) -> Description | None:
    match event:
        case events.Prioritised():
            return Description(_("Priority"), str(event.priority), "info")
        case events.Assigned():
            return Description(_("Assignee"), event.person or _("an agent"), "info")
        case events.Reordered():
            return Description(_("Comes after"), _names(event.after) or _("nothing"), "info")
        case events.Edited():
            return Description(_("Edited"), event.request, "info")
        case events.Dropped():
            return Description(_("Dropped"), tone="warning")
        case events.Restored():
            return Description(_("Restored as a draft"), tone="info")
        case events.Commented():
            return Description(_("Comment"), event.text)
        case events.Rated():
            return Description(_("%(count)s of 5 stars", count=event.stars), event.comment, "info")
        case events.MarkedDone():
            return Description(_("Marked done"), tone="success")
    return None


class _Finding(Frozen):
    title: str
    verified: bool


class _PanelResult(Frozen):
    """The stored fields of a panel's result that are described here. Its full type is in a higher layer."""

    summary: str = ""
    judged: bool = False
    findings: tuple[_Finding, ...] = ()


def _panel_event(event: events.Event, _: Translator) -> Description | None:
    match event:
        case events.Convened():
            return Description(_("Panel"), _("started"), "info")
        case events.RoundOpened():
            return Description(_("Panel"), _("Round %(number)s", number=event.round) + f": {event.title}", "info")
        case events.Stated(ending="whole"):
            return Description(_("Panel"), f"{event.member}: {event.text}", "info", event.text)
        case events.Stated():
            return Description(_("Panel"), f"{event.member} {statement_ending(event, _)}", "warning", event.text)
        case events.Interjected():
            return Description(_("Message"), f"({event.action}) {event.text}", "info")
        case events.Concluded():
            result = _PanelResult.model_validate(event.result)
            text = _review_findings(result, _) if event.panel else _("concluded") + f". {result.summary}"
            return Description(_("Panel"), text, "info")
    return None


def _review_findings(result: _PanelResult, _: Translator) -> str:
    count = _.ngettext("%(num)s finding", "%(num)s findings", len(result.findings))
    outcome = count if result.judged else _("its statements were not merged")
    unverified = _("unverified")
    titles = [headline(found.title, 60) + ("" if found.verified else f" [{unverified}]") for found in result.findings]
    return f"{outcome}: {listed(titles, 3)}" if titles else outcome


def _names(names: Iterable[str]) -> str:
    return visible(listed(names, 20))


def _sandbox_note(output: str) -> str:
    """The limit that ended a command, or the host that it was refused. An exit status shows neither."""
    return f" {found[0]}" if (found := _SANDBOX_NOTE.search(output)) else ""
