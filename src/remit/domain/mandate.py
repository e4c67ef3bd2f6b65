"""Why a ticket may run, and the most that it may do."""

from collections.abc import Iterable
from typing import Literal, Self

from remit.domain.actions import MANAGER_MAY_GRANT, Action, action_needed
from remit.domain.check import Check
from remit.domain.flags import Flag
from remit.domain.frozen import Frozen
from remit.domain.scope import EVERYTHING, covers

Delivery = Literal["merge", "branch", "pr", "report"]
Land = Literal["auto", "ask", "clean"]
"""Whether work that passes waits for a person: never, always, or if it has a caveat."""

MCP_ORIGIN = "mcp"
"""Another agent wrote the request, so no quote from it can justify a grant."""


class Grant(Frozen):
    action: Action
    by: str
    quote: str = ""
    """The request's words that the Manager relied on."""
    tests: tuple[str, ...] = ()
    """The grant holds for these tests alone. Empty means that it has no such limit."""
    flags: tuple[str, ...] = ()
    """Likewise, the ids of the flags that `flagged_files` accepts."""

    @property
    def limits(self) -> tuple[str, ...]:
        return *self.tests, *self.flags

    def __str__(self) -> str:
        return f"{self.action} for {', '.join(self.limits)}" if self.limits else self.action


class Mandate(Frozen):
    version: int = 0
    """0 is what the requester allows, 1 is the scope that the Manager locked, and later ones are successors."""
    origin: str
    requester: str
    policy_version: str
    trigger: str | None = None
    rules: tuple[str, ...] = ()
    paths: tuple[str, ...] = (EVERYTHING,)
    deny: tuple[str, ...] = ()
    policy_paths: tuple[str, ...] = ()
    """What steers later runs in this repository beside the usual names: its hooks, imported instructions."""
    guards_imports: bool = False
    """The gate finds the imports again in the work's base, and guards the container's image. Not so in 0.1.0."""
    grants: tuple[Grant, ...] = ()
    checks: tuple[Check, ...] = ()
    tests: tuple[str, ...] = ()
    """Globs that count as tests, beside those that are detected."""
    acceptance: tuple[str, ...] = ()
    servers: tuple[str, ...] = ()
    """The MCP servers that its agents may reach."""
    deliver: Delivery = "merge"
    land: Land = "auto"
    stop_when: str = ""
    """Judged by the Manager."""
    cost_usd: float | None = None
    evidence: tuple[str, ...] = ()

    @property
    def actions(self) -> tuple[Action, ...]:
        return tuple(dict.fromkeys(grant.action for grant in self.grants))

    @property
    def read_only(self) -> bool:
        return self.deliver == "report"

    def allows(self, action: Action) -> bool:
        return any(grant.action == action and not grant.limits for grant in self.grants)

    def tests_granted(self, action: Action) -> frozenset[str]:
        return frozenset(test for grant in self.grants if grant.action == action for test in grant.tests)

    def accepts(self, flag: Flag) -> bool:
        return self.allows("flagged_files") or any(flag.id in grant.flags for grant in self.grants)

    def denies(self, path: str) -> bool:
        return covers(self.deny, path, any_case=True)

    def refusal(self, path: str, changes_dependencies: bool) -> str | None:
        """Why this change may not be made. The file tools, the gate and `verify` all ask here."""
        if self.read_only:
            return "the mandate is read-only"
        if self.denies(path):
            return "the mandate denies it"
        if not covers(self.paths, path):
            return "it is outside the mandate's paths"
        action = action_needed(path, changes_dependencies, self.policy_paths)
        if action and not self.allows(action):
            return f"it needs {action}, which the mandate does not grant"
        return None

    def locked(
        self,
        paths: Iterable[str],
        deny: Iterable[str] = (),
        acceptance: Iterable[str] = (),
        grants: Iterable[Grant] = (),
    ) -> Self:
        """The mandate under which work starts. With no path to change, the result is a report."""
        paths = tuple(paths)
        return self.model_copy(
            update={
                "version": 1,
                "paths": paths,
                "deny": _joined(self.deny, deny),
                "acceptance": _joined(self.acceptance, acceptance),
                "grants": (*self.grants, *grants),
                "deliver": self.deliver if paths else "report",
            }
        )

    def for_draft(
        self, origin: str, requester: str, paths: Iterable[str], acceptance: Iterable[str] = (), *, grants: bool = True
    ) -> Self:
        """The unlocked mandate of a draft that a model wrote under this one."""
        own = {"origin": origin, "requester": requester, "paths": tuple(paths), "acceptance": tuple(acceptance)}
        return self.model_copy(update={**own, "version": 0, "grants": self.grants if grants else ()})

    def with_checks(self, more: Iterable[Check]) -> Self:
        return self.model_copy(update={"checks": tuple(dict.fromkeys((*self.checks, *more)))})

    def amended(self, checks: Iterable[Check], grants: Iterable[Grant]) -> Self:
        """With other checks, if any are given, and more grants. A scope that is not locked yet stays so."""
        changes = {"checks": tuple(checks) or self.checks, "grants": (*self.grants, *grants)}
        return self.model_copy(update={**changes, "version": self.version and self.version + 1})

    def successor(self, paths: Iterable[str] = (), grants: Iterable[Grant] = ()) -> Self:
        return self.model_copy(
            update={
                "version": self.version + 1,
                "paths": _joined(self.paths, paths),
                "grants": (*self.grants, *grants),
            }
        )


def grant_by_quote(action: str, quote: str, request: str) -> Grant | None:
    """The Manager's grant, if the action is one that it may give and the request holds the quote."""
    words = " ".join(quote.split())
    for allowed in MANAGER_MAY_GRANT:
        # A letter or two is found in any request, and justifies nothing.
        if action == allowed and len(words.encode()) >= 4 and words in " ".join(request.split()):
            return Grant(action=allowed, by="manager", quote=words)
    return None


def _joined(first: Iterable[str], second: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*first, *second)))
