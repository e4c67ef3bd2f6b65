"""What a requester asked for, and where."""

from typing import Literal, Self

from remit.domain.attachment import Attachment
from remit.domain.contender import AGENT_PREFIX
from remit.domain.frozen import Frozen

Mode = Literal["manager", "coder", "chat", "plan", "panel"]
"""Only the first has a Manager. A chat, a plan or a panel changes nothing, and is not on the board."""
SandboxChoice = Literal["auto", "container", "none"]


class Order(Frozen):
    request: str
    """Word for word."""
    repo: str
    target: str
    in_pull_request: bool = False
    """The target is the branch of the pull request that asked, on the forge."""
    mode: Mode = "manager"
    guidance: str = ""
    """A template's advice, shown beside the request."""
    scope_given: bool = False
    """The requester named the paths, so the Manager leaves them as they are."""
    model: str | None = None
    sandbox: SandboxChoice = "auto"
    image: str | None = None
    """For a container: the user's, or else the one in the target's devcontainer.json."""
    prepare: tuple[str, ...] | None = None
    """None leaves it to detection."""
    carry: tuple[str, ...] = ()
    checks_detected: bool = False
    """Nobody named the checks, so the project's CI may add to them."""
    skip_checks: tuple[str, ...] = ()
    title: str = ""
    context: str = ""
    """What surrounded the request, whoever wrote it. It is data, and asks for nothing."""
    issues: tuple[str, ...] = ()
    """Those whose address is in the request, each with its discussion. Like `context`, they grant nothing."""
    attachments: tuple[Attachment, ...] = ()
    review: str | None = None
    """The persona that must try the finished work."""
    panel: bool = False
    """A review panel reads the work before the verdict."""
    agent: str | None = None
    """The outside program that is its Executor."""
    contenders: tuple[str, ...] = ()
    """For `--best-of`, each one's model or `agent:NAME`. An empty one stands for the ticket's own Executor."""
    executor_model: str | None = None
    """A contender's model, for the Executor alone."""
    plan: str | None = None
    """The planning ticket that drafted this one."""

    def rewritten(self, request: str, *, paths_changed: bool) -> Self:
        title = self.title if request.startswith(f"{self.title}\n") or request == self.request else ""
        changes = {"request": request, "title": title, "scope_given": self.scope_given or paths_changed}
        return self.model_copy(update=changes)

    def for_contender(self, executor: str) -> Self:
        if executor.startswith(AGENT_PREFIX):
            return self.model_copy(update={"agent": executor.removeprefix(AGENT_PREFIX)})
        return self.model_copy(update={"agent": None, "executor_model": executor}) if executor else self
