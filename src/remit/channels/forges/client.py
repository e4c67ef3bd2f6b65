"""What a forge's client must do. It translates, and `channel.py` decides what to post and when."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from remit.channels.forges.api import Api
from remit.channels.forges.payloads import Comment, Issue, Project, Review, ReviewComment, User
from remit.channels.forges.posts import Thread
from remit.domain.code_review import InlinePost
from remit.domain.notice import CommitStatus, PullRequest
from remit.domain.trigger import Incoming

RANKS = {"read": 1, "triage": 2, "write": 3, "maintain": 4, "admin": 5, "owner": 5}
OVERLAP = timedelta(minutes=2)
"""A forge's lists lag behind its writes, so each poll reads a little of the past again."""


@dataclass(frozen=True)
class Watch:
    """What one poll of a project looks for, beside new posts."""

    project: str
    threads: Collection[Thread]
    commits: Collection[str]
    heads: bool
    """Whether to report the latest commit of each pull request."""


@dataclass(frozen=True)
class Found:
    events: Sequence[Incoming]
    newest: datetime | None
    """The latest activity that was read."""
    is_unfinished: bool = False
    """Something is still being posted, so the next poll should come soon."""


class ForgeClient(ABC):
    api: Api

    @abstractmethod
    def receive(self, secret: str, headers: Mapping[str, str], body: bytes) -> list[Incoming]:
        """Verifies and reads a webhook request."""

    @abstractmethod
    async def now(self, project: str) -> datetime: ...

    @abstractmethod
    async def poll(self, watch: Watch, since: datetime) -> Found: ...

    @abstractmethod
    def thread_at(self, address: str, projects: Collection[str]) -> Thread | None:
        """The issue or pull request with this web address, if it is on this forge."""

    @abstractmethod
    async def account(self) -> User | None:
        """The token's. None for an app's."""

    @abstractmethod
    async def project(self, name: str) -> Project: ...

    @abstractmethod
    async def rank(self, project: str, login: str) -> int:
        """As in `RANKS`, and 0 for no access."""

    @abstractmethod
    async def issue(self, thread: Thread) -> Issue:
        """A pull request comes with its branches."""

    @abstractmethod
    async def comments(self, thread: Thread) -> list[Comment]:
        """Those of the conversation, the oldest first."""

    @abstractmethod
    async def post(self, thread: Thread, body: str) -> None: ...

    @abstractmethod
    async def edit(self, thread: Thread, comment: int, body: str) -> None: ...

    @abstractmethod
    async def react(self, thread: Thread, post: str) -> None:
        """Puts eyes on a post, as `Incoming.post` names it. Repeating it does no harm."""

    @abstractmethod
    async def review(self, thread: Thread, id: int) -> tuple[Review, list[ReviewComment]]: ...

    @abstractmethod
    async def inline_comments(self, thread: Thread) -> list[ReviewComment]: ...

    @abstractmethod
    async def reply(self, thread: Thread, to: InlinePost, body: str) -> None: ...

    @abstractmethod
    async def pulls_from(self, project: str, branch: str) -> list[Issue]:
        """Open and closed ones. It may return those of other branches too."""

    @abstractmethod
    async def open_pull(self, request: PullRequest, title: str, body: str) -> Issue: ...

    @abstractmethod
    async def describe_pull(self, thread: Thread, body: str) -> None: ...

    @abstractmethod
    async def set_status(self, project: str, status: CommitStatus) -> None: ...

    def pull_ref(self, thread: Thread) -> str:
        """The ref of a pull request's latest commit, which a fork's has too."""
        return f"refs/pull/{thread.number}/head"

    async def explain_failure(self, event: Incoming) -> Incoming:
        """Adds the log to an event of red CI, where the forge has one."""
        return event

    async def warnings(self) -> list[str]:
        """For `remit doctor`."""
        return []


def timestamp(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
