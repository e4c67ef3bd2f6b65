"""When a post was published, and whether it was edited since. Only GitHub's GraphQL API says."""

from collections.abc import Sequence
from datetime import datetime

from pydantic import AwareDatetime, Field

from remit.channels.forges.github.api import Api, Refused
from remit.channels.forges.github.shapes import Issue, Post, Review, User
from remit.channels.sparse import Sparse

_QUERY = "query($ids: [ID!]!) { nodes(ids: $ids) { id ... on Comment { publishedAt lastEditedAt editor { login } } } }"
_BATCH = 100


class History(Sparse):
    id: str = ""
    published_at: AwareDatetime | None = Field(default=None, validation_alias="publishedAt")
    last_edited_at: AwareDatetime | None = Field(default=None, validation_alias="lastEditedAt")
    editor: User | None = None

    @property
    def edited_at(self) -> datetime | None:
        """Changes to a review's draft, which nobody else could see, are no edit."""
        drafted = self.last_edited_at and self.published_at and self.last_edited_at < self.published_at
        return None if drafted else self.last_edited_at


class _Answer(Sparse):
    nodes: tuple[History | None, ...] = ()


class Histories:
    """Asks about each wording of a post once, for as long as polls keep meeting it."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._known: dict[tuple[str, str], History] = {}

    async def of(self, posts: Sequence[Post]) -> list[History]:
        versions = [(post.node_id, post.body) for post in posts]
        ids = [id for id, body in versions if id and (id, body) not in self._known]
        found: dict[str, History] = {}
        for start in range(0, len(ids), _BATCH):
            found |= await self._ask(ids[start : start + _BATCH])
        self._known = {it: known for it in versions if (known := found.get(it[0]) or self._known.get(it))}
        return [self._known.get(version) or _guess(post) for version, post in zip(versions, posts, strict=True)]

    async def _ask(self, ids: list[str]) -> dict[str, History]:
        try:
            answer = _Answer.model_validate(await self._api.graphql(_QUERY, ids=ids) or {})
        except Refused as refused:
            if refused.is_absent:
                return {}
            raise
        return {node.id: node for node in answer.nodes if node and node.published_at}


def _guess(post: Post) -> History:
    """From the REST API's stamps. An issue's `updated_at` moves with every label, and a review has none."""
    published = post.submitted_at if isinstance(post, Review) else post.created_at
    changed = not isinstance(post, Issue | Review) and post.updated_at != post.created_at
    return History.model_validate({"publishedAt": published, "lastEditedAt": post.updated_at if changed else None})
