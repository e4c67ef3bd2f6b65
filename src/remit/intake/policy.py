"""Who may ask for what. A mandate comes from a rule, and never from the text."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from remit.agents.outside.program import BUILT_IN
from remit.app import App
from remit.channels.channel import Channel
from remit.channels.registry import channel_class
from remit.domain.check import Check
from remit.domain.events import Opened
from remit.domain.mandate import Delivery, Land, Mandate
from remit.domain.scope import intersection, within
from remit.domain.ticket import Ticket
from remit.domain.trigger import Incoming, Source
from remit.settings.intake import Rule
from remit.tickets.opening import opening_event
from remit.tickets.task import Requester, RuleMatch, Scheduling, Task

_REACH: tuple[Delivery, ...] = ("report", "branch", "pr", "merge")
_CAUTION: tuple[Land, ...] = ("auto", "clean", "ask")


@dataclass(frozen=True)
class Policy:
    app: App
    channels: Mapping[Source, Channel]

    @property
    def mode(self) -> str:
        return self.app.settings.intake.mode

    @cached_property
    def version(self) -> str:
        return _digest(self.app.settings.model_dump_json(include={"intake", "rules", "repos"}))

    def version_of(self, rule: Rule) -> str:
        """Changes only with what this rule grants, so that editing one rule leaves the others' tickets alone."""
        return _digest(rule.model_dump_json() + self.app.settings.repos[rule.repo].model_dump_json())

    async def admitting(self, event: Incoming) -> list[Rule]:
        """The rules for this source and place that name everyone who shaped the event."""
        return [
            rule
            for rule in self.app.settings.rules
            if rule.source == event.source
            and channel_class(rule.source).covers(self.app, rule, event.project)
            and all([await self._names(rule, event, author) for author in (event.author, *event.co_authors)])
        ]

    async def opening_event(self, rule: Rule, event: Incoming, trigger: str) -> Opened:
        deliver, branch = _delivery(rule), self._branch_of(event, rule)
        in_pull_request = branch is not None and deliver in ("pr", "merge")
        task = Task(
            request=event.text,
            repo=rule.repo,
            target=branch or rule.target,
            in_pull_request=in_pull_request,
            scope=rule.paths,
            deny=rule.deny,
            checks=rule.checks,
            deliver="merge" if in_pull_request else deliver,
            land=self._land(rule),
            reviewer="qa" if "demo" in rule.evidence else None,
            agent=rule.agent or BUILT_IN,
            title=event.title if event.kind == "labelled" or event.placement else "",
            context=event.context,
            acceptance=event.acceptance,
        )
        requester = Requester(event.author, event.source, RuleMatch(rule, trigger, self.version_of(rule)))
        scheduling = Scheduling(thread=event.conversation)
        if place := event.placement:
            # Until the board is brought into line with the service's, every open blocker holds it back.
            held_by = tuple(blocker.thread for blocker in place.blockers if not blocker.done)
            scheduling = replace(scheduling, held_by=held_by, priority=place.priority, assignee=place.assignee)
        return await opening_event(self.app, task, requester, scheduling)

    def narrowed(self, mandate: Mandate, rule: Rule) -> Mandate:
        """What is left of a mandate under a rule. Nothing is ever added to what it may do."""
        limits = [limit for limit in (mandate.cost_usd, rule.cost_usd) if limit]
        kept = (grant for grant in mandate.grants if grant.action in rule.actions or not grant.by.startswith("rule "))
        return mandate.model_copy(
            update={
                "version": mandate.version and mandate.version + 1,
                "rules": (rule.name,),
                "policy_version": self.version_of(rule),
                "paths": intersection(mandate.paths, rule.paths),
                "deny": tuple(dict.fromkeys((*mandate.deny, *rule.deny))),
                "grants": tuple(kept),
                "servers": tuple(name for name in mandate.servers if name in rule.mcp),
                "checks": tuple(dict.fromkeys((*mandate.checks, *(Check(command=command) for command in rule.checks)))),
                "deliver": min(mandate.deliver, _delivery(rule), key=_REACH.index),
                "land": max(mandate.land, self._land(rule), key=_CAUTION.index),
                "stop_when": "; ".join(dict.fromkeys(filter(None, (mandate.stop_when, rule.stop_when)))),
                "cost_usd": min(limits, default=None),
            }
        )

    def could_have_asked(self, rule: Rule, mandate: Mandate) -> bool:
        """Whether those whom the rule names may steer a ticket: it would have given them as much."""
        lands_as_freely = _CAUTION.index(self._land(rule)) <= _CAUTION.index(mandate.land)
        return rule.name in mandate.rules or (lands_as_freely and _covers(rule, mandate))

    async def may_approve(self, rule: Rule, ticket: Ticket) -> bool:
        """Whether the rule could have delivered this work, in this way, to this repository and branch."""
        if rule.name in ticket.mandate.rules:
            return True
        if self.app.settings.repos[rule.repo].name != ticket.order.repo or not _covers(rule, ticket.mandate):
            return False
        return ticket.order.target == (rule.target or await (await self.app.repository(rule.repo)).current_branch())

    def _branch_of(self, event: Incoming, rule: Rule) -> str | None:
        """The branch of the pull request that asks. A pull request from a target gives no right to push to that."""
        pull, targets = event.pull, {each.target for each in self.app.settings.rules if each.repo == rule.repo}
        is_usable = pull and pull.is_open and not (pull.is_fork or pull.is_from_default or pull.head in targets)
        return pull.head if pull and is_usable else None

    def _land(self, rule: Rule) -> Land:
        return rule.land or self.app.settings.repos[rule.repo].land

    async def _names(self, rule: Rule, event: Incoming, author: str) -> bool:
        if not author:
            return False
        if channel_class(rule.source).lists(rule, author):
            return True
        channel = None if event.from_bot else self.channels.get(event.source)
        return bool(
            rule.permission and channel and await channel.has_permission(event.project, author, rule.permission)
        )


def _covers(rule: Rule, mandate: Mandate) -> bool:
    return (
        all(within(path, rule.paths) for path in mandate.paths)
        and set(rule.deny) <= set(mandate.deny)
        and {grant.action for grant in mandate.grants if not grant.limits} <= set(rule.actions)
        and set(mandate.servers) <= set(rule.mcp)
        and _REACH.index(mandate.deliver) <= _REACH.index(_delivery(rule))
    )


def _delivery(rule: Rule) -> Delivery:
    return "pr" if "pull_request" in rule.evidence else rule.deliver


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
