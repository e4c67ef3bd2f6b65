"""Adds to a request what its event does not hold: a review's comments, the thread, and a pull request's branches."""

from collections.abc import Sequence

from remit.channels.forges.api import if_available
from remit.channels.forges.client import ForgeClient
from remit.channels.forges.markdown import has_marker
from remit.channels.forges.payloads import Post, ReviewComment
from remit.channels.forges.posts import MAX_CONTEXT_LENGTH, Thread, is_remit
from remit.channels.forges.prose import own_words
from remit.domain.code_review import CodeReview, InlinePost, LineComment
from remit.domain.trigger import Incoming
from remit.domain.wording import clipped, quoted_post

_MAX_POST_LENGTH = 4_000


async def with_review(client: ForgeClient, event: Incoming) -> Incoming:
    table, (kind, _, id) = client.api.table, event.post.partition("/")
    if kind != "review" or is_remit(table, event.author):
        return event
    with if_available():
        review, listed = await client.review(Thread.parse(event.thread), int(id))
        own = [each for each in listed if each.user.login == event.author and not each.is_edited]
        if any(has_marker(post.body) for post in (review, *listed)):
            return event.model_copy(update={"from_bot": True})
        # The event may have come from one of the comments. If it came from the review, it has the words as posted.
        body = review.body if any(each.body == event.text for each in listed) else event.text
        said = [own_words(text, table.handle) for text in (body, *(each.body for each in own))]
        starts_discussion = any(not each.in_reply_to_id for each in own) and not review.approves
        edited = _quoted(
            [each for each in listed if each not in own], "These comments are someone else's, or were edited later:"
        )
        details = {
            "text": str(CodeReview(summary=body, comments=tuple(map(_line_comment, own)))),
            "addressed": any(mentions for mentions, _ in said),
            "own_words": " ".join(words for _, words in said if words),
            "is_review": review.asks_for_changes or starts_discussion,
            "inline": tuple(map(_inline_post, own)),
            "context": "\n\n".join(filter(None, (event.context, edited))),
        }
        return event.model_copy(update=details)
    return event


async def with_thread(client: ForgeClient, event: Incoming) -> Incoming:
    """The earlier comments are context, whoever wrote them."""
    kind, _, id = event.post.partition("/")
    if kind == "body" and event.kind == "message":
        return event
    with if_available():
        comments = await client.comments(Thread.parse(event.thread))
        earlier = [each for each in comments if not has_marker(each.body) and (kind != "comment" or each.id < int(id))]
        parts = (event.context, _quoted(earlier, "The discussion so far:"))
        return event.model_copy(update={"context": "\n\n".join(filter(None, parts))})
    return event


async def with_branches(client: ForgeClient, event: Incoming) -> Incoming:
    with if_available():
        if pull := (await client.issue(Thread.parse(event.thread))).branches:
            is_default = pull.head == (await client.project(event.project)).default_branch
            return event.model_copy(update={"pull": pull.model_copy(update={"is_from_default": is_default})})
    return event


def _quoted(posts: Sequence[Post], lead: str) -> str:
    """The latest that fit."""
    kept: list[str] = []
    for post in reversed(posts):
        text = quoted_post(post.user.login, clipped(post.body, _MAX_POST_LENGTH))
        if sum(map(len, kept)) + len(text) > MAX_CONTEXT_LENGTH:
            break
        kept.append(text)
    return "\n\n".join([lead, *reversed(kept)]) if kept else ""


def _line_comment(comment: ReviewComment) -> LineComment:
    # A comment's hunk ends at its line.
    lines = [line for line in comment.diff_hunk.splitlines()[1:] if not line.startswith("\\")]
    return LineComment(
        path=comment.path or "?",
        line=comment.line or comment.original_line or None,
        removed=comment.side == "LEFT",
        quote=lines[-1][1:] if lines else "",
        text=comment.body,
    )


def _inline_post(comment: ReviewComment) -> InlinePost:
    id = comment.discussion or str(comment.in_reply_to_id or comment.id)
    return InlinePost(id=id, path=comment.path, line=comment.line or None, removed=comment.side == "LEFT")
