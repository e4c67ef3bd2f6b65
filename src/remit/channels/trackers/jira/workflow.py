"""Chooses the transition that moves an issue along, in any workflow."""

import re
from collections.abc import Sequence
from typing import Literal

from pydantic import JsonValue

from remit.channels.trackers.jira.history import History
from remit.channels.trackers.jira.payloads import Transition
from remit.settings.jira import Jira

Progress = Literal["started", "finished"]

_CATEGORY = {"started": "indeterminate", "finished": "done"}
# A category holds both Done and Cancelled, and both In Progress and Blocked. Only names tell them apart.
_LIKELY = re.compile(r"progress|doing|develop|done|resolved|complete|fixed|进行|处理中|开发|完成|已解决", re.I)
_CANCELS = re.compile(
    r"cancel|won.?t|\bnot\b|cannot|reject|declin|duplicate|invalid|incomplete|obsolete|abandon|discard|withdraw"
    r"|取消|拒绝|不|未|无法|无效|重复|放弃|废",
    re.IGNORECASE,
)
_PAUSES = re.compile(r"block|hold|wait|pending|阻塞|挂起|暂停|待", re.IGNORECASE)


def may_move(history: History, progress: Progress, mark: str) -> bool:
    """An issue is moved once for each notice, and never against a person's move."""
    status, me = history.issue.fields.status, history.me
    if history.withdrawal or status.category == _CATEGORY[progress]:
        return False
    if any(change.mark == mark and change.author.id == me for change in history.changelog or ()):
        return False
    movers = [change.author.id for change in history.since_handover if change.of("status")]
    return me not in movers or movers[-1] == me


def choose(transitions: Sequence[Transition], progress: Progress, table: Jira) -> Transition | None:
    if wanted := table.started_status if progress == "started" else table.finished_status:
        return next((move for move in transitions if move.to.name.casefold() == wanted.casefold()), None)
    fitting = (
        move
        for move in transitions
        if move.to.category == _CATEGORY[progress]
        and not _CANCELS.search(f"{move.name} {move.to.name}")  # "Won't fix" may lead to the same Closed as "Close".
        and not _PAUSES.search(move.to.name)
    )
    return max(fitting, key=lambda move: bool(_LIKELY.search(move.to.name)), default=None)


def required_fields(transition: Transition) -> dict[str, JsonValue]:
    """Returns a resolution, if the transition's screen requires one."""
    asked = transition.fields.get("resolution")
    if not asked or not asked.required or asked.has_default_value:
        return {}
    resolutions = (value for value in asked.allowed_values if isinstance(value, dict))
    choices = [value for value in resolutions if not _CANCELS.search(str(value.get("name")))]
    best = max(choices, key=lambda value: bool(_LIKELY.search(str(value.get("name")))), default=None)
    return {"resolution": {"id": best.get("id")}} if best else {}
