"""When a post was published, and whether it was edited since. Only GitHub's GraphQL API says."""

from collections.abc import Sequence
from datetime import datetime

from pydantic import AwareDatetime, Field

from remit.channels.forges.api import if_available
from remit.channels.forges.github.api import GitHubApi
from remit.channels.forges.payloads import Issue, Post, Review, User
from remit.channels.payload import Payload

_QUERY = "query($ids: [ID!]!) { nodes(ids: $ids) { id ... on Comment { publishedAt lastEditedAt editor { login } } } }"
_BATCH_SIZE = 100


class History(Payload):
    id: str = ""
    published_at: AwareDatetime | None = Field(default=None, validation_alias="publishedAt")
    last_edited_at: AwareDatetime | None = Field(default=None, validation_alias="lastEditedAt")
    editor: User | None = None

    @property
    def edited_at(self) -> datetime | None:
        """Changes to a review's draft do not count, as nobody else could see it."""
        drafted = self.last_edited_at and self.published_at and self.last_edited_at < self.published_at
        return None if drafted else self.last_edited_at


class _Response(Payload):
    nodes: tuple[History | None, ...] = ()


class HistoryCache:
    """Fetches the history of each version of a post once, and keeps it while polls still return the post."""

    def __init__(self, api: GitHubApi) -> None:
        self._api = api
        self._known: dict[tuple[str, str], History] = {}

    async def of(self, posts: Sequence[Post]) -> list[History]:
        versions = [(post.node_id, post.body) for post in posts]
        ids = [id for id, body in versions if id and (id, body) not in self._known]
        found: dict[str, History] = {}
        for start in range(0, len(ids), _BATCH_SIZE):
            found |= await self._fetch(ids[start : start + _BATCH_SIZE])
        self._known = {
            version: known for version in versions if (known := found.get(version[0]) or self._known.get(version))
        }
        return [self._known.get(version) or _from_rest(post) for version, post in zip(versions, posts, strict=True)]

    async def _fetch(self, ids: list[str]) -> dict[str, History]:
        with if_available():
            response = _Response.model_validate(await self._api.graphql(_QUERY, ids=ids) or {})
            return {node.id: node for node in response.nodes if node and node.published_at}
        return {}


def _from_rest(post: Post) -> History:
    """A fallback from REST timestamps. An issue's `updated_at` changes with every label, and a review has none."""
    published = post.submitted_at if isinstance(post, Review) else post.created_at
    changed = not isinstance(post, Issue | Review) and post.updated_at != post.created_at
    return History.model_validate({"publishedAt": published, "lastEditedAt": post.updated_at if changed else None})
