"""GitLab."""

import hmac
import re
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any

from pydantic import ValidationError

from remit.channels.channel import ApiError, BadSignature, Malformed
from remit.channels.forges import payloads as shared
from remit.channels.forges.api import Api, if_available
from remit.channels.forges.channel import ForgeChannel
from remit.channels.forges.client import RANKS, ForgeClient, Found, Watch
from remit.channels.forges.gitlab import polling
from remit.channels.forges.gitlab.payloads import Delivery, Discussion, Issue, Member, Project, User
from remit.channels.forges.gitlab.polling import project_path, thread_path
from remit.channels.forges.posts import Thread, changed_event
from remit.channels.payload import Payload, first_problem
from remit.domain.code_review import InlinePost
from remit.domain.notice import CommitStatus, PullRequest
from remit.domain.trigger import Incoming
from remit.domain.wording import printable
from remit.sandbox.output import without_escapes
from remit.settings.forges import GitLab

_ROLES = {50: "admin", 40: "maintain", 30: "write", 10: "read"}
_KINDS = ("issue", "work_item", "note", "merge_request", "pipeline", "push")
_LOG_TAIL_LENGTH = 6_000


class GitLabChannel(ForgeChannel):
    source = "gitlab"

    def new_client(self, table: Any) -> ForgeClient:
        return GitLabClient(table)


class GitLabClient(ForgeClient):
    def __init__(self, table: GitLab) -> None:
        self.api = Api(table, f"{table.web_url}/api/v4")

    def receive(self, secret: str, headers: Mapping[str, str], body: bytes) -> list[Incoming]:
        """GitLab sends its secret and signs nothing, so a delivery is believed only as a reason to poll."""
        given, expected = (text.encode(errors="replace") for text in (headers.get("x-gitlab-token", ""), secret))
        if not hmac.compare_digest(given, expected):
            raise BadSignature("X-Gitlab-Token is missing or wrong.\nGive GitLab's webhook and Remit the same secret.")
        try:
            delivery = Delivery.model_validate_json(body)
        except ValidationError as error:
            raise Malformed(f"this is not a GitLab event ({first_problem(error)}).") from None
        if not (delivery.project and delivery.object_kind in _KINDS):
            return []
        # A pipeline is in the name of whoever pushed, which may be Remit.
        by = "" if delivery.object_kind == "pipeline" else delivery.user.username or delivery.user_username
        project = delivery.project.path_with_namespace.lower()
        return changed_event(self.api.table, project, delivery.object_kind, by, body)

    async def now(self, project: str) -> datetime:
        return await self.api.now(project_path(project))

    async def poll(self, watch: Watch, since: datetime) -> Found:
        return await polling.poll(self.api, watch, since)

    def thread_at(self, address: str, projects: Collection[str]) -> Thread | None:
        site, project = (
            re.escape(self.api.table.web_url.partition("://")[2]),
            rf"{shared.SEGMENT}(?:/{shared.SEGMENT})+",
        )
        pattern = rf"https?://{site}/({project})/-/(issues|work_items|merge_requests)/([0-9]{{1,9}})(?:[/?#].*)?"
        found = re.fullmatch(pattern, address, re.IGNORECASE)
        return Thread(found[1], int(found[3]), "!" if found[2] == "merge_requests" else "#") if found else None

    async def account(self) -> shared.User:
        return (await self.api.get(User, "/user")).as_shared

    async def project(self, name: str) -> shared.Project:
        found = await self.api.get(Project, project_path(name))
        return shared.Project(
            full_name=found.path_with_namespace, archived=found.archived, default_branch=found.default_branch
        )

    async def rank(self, project: str, login: str) -> int:
        path = f"{project_path(project)}/members/all"
        members = await self.api.list_all(Member, path, query={"query": login}, cached=False)
        level = max((each.access_level for each in members if each.username.lower() == login.lower()), default=0)
        return next((RANKS[role] for least, role in _ROLES.items() if level >= least), 0)

    async def issue(self, thread: Thread) -> shared.Issue:
        return (await self.api.get(Issue, thread_path(thread))).as_shared

    async def comments(self, thread: Thread) -> list[shared.Comment]:
        return [note for note in await self._notes(thread) if not note.path]

    async def post(self, thread: Thread, body: str) -> None:
        await self.api.write(Payload, "POST", f"{thread_path(thread)}/notes", body=body)

    async def edit(self, thread: Thread, comment: int, body: str) -> None:
        await self.api.write(Payload, "PUT", f"{thread_path(thread)}/notes/{comment}", body=body)

    async def react(self, thread: Thread, post: str) -> None:
        note = f"/notes/{id}" if (id := post.partition("/")[2]) else ""
        await self.api.write(Payload, "POST", f"{thread_path(thread)}{note}/award_emoji", name="eyes")

    async def review(self, thread: Thread, id: int) -> tuple[shared.Review, list[shared.ReviewComment]]:
        for group in polling.note_groups(await self._discussions(thread)):
            if group[0].id == id:
                return polling.as_review(group), [note for note in group if note.path]
        raise ApiError(f"note {id} is gone from {thread}.", 404)

    async def inline_comments(self, thread: Thread) -> list[shared.ReviewComment]:
        return await self._notes(thread)

    async def reply(self, thread: Thread, to: InlinePost, body: str) -> None:
        await self.api.write(Payload, "POST", f"{thread_path(thread)}/discussions/{to.id}/notes", body=body)

    async def pulls_from(self, project: str, branch: str) -> list[shared.Issue]:
        path, query = f"{project_path(project)}/merge_requests", {"source_branch": branch}
        return [each.as_shared for each in await self.api.list_all(Issue, path, query=query, cached=False)]

    async def open_pull(self, request: PullRequest, title: str, body: str) -> shared.Issue:
        fields = {"title": title, "description": body, "source_branch": request.branch, "target_branch": request.target}
        opened = await self.api.write(Issue, "POST", f"{project_path(request.project)}/merge_requests", **fields)
        return opened.as_shared

    async def describe_pull(self, thread: Thread, body: str) -> None:
        await self.api.write(Payload, "PUT", thread_path(thread), description=body)

    async def set_status(self, project: str, status: CommitStatus) -> None:
        fields = {"state": "success" if status.ok else "failed", "name": status.name, "description": status.words}
        fields |= {"target_url": status.url} if status.url else {}
        await self.api.write(Payload, "POST", f"{project_path(project)}/statuses/{status.commit}", **fields)

    def pull_ref(self, thread: Thread) -> str:
        return f"refs/merge-requests/{thread.number}/head"

    async def explain_failure(self, event: Incoming) -> Incoming:
        with if_available():  # A status from another CI has no log here.
            job = event.key.split("/")[-2]
            log = (await self.api.raw(f"{project_path(event.project)}/jobs/{job}/trace")).text
            tail = self.api.redact(printable(without_escapes(log[-_LOG_TAIL_LENGTH * 4 :])))[-_LOG_TAIL_LENGTH:]
            return event.model_copy(update={"context": f"{event.title} failed. The end of its log:\n{tail}"})
        return event

    async def _discussions(self, thread: Thread) -> list[Discussion]:
        return await self.api.list_all(Discussion, f"{thread_path(thread)}/discussions", cached=False)

    async def _notes(self, thread: Thread) -> list[shared.ReviewComment]:
        notes = (note for discussion in await self._discussions(thread) for note in discussion.comments)
        return sorted(notes, key=lambda note: note.id)
