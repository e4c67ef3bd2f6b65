"""A person's comments on lines of a diff, and the one follow-up that they make."""

from pydantic import Field

from remit.domain.frozen import Frozen
from remit.domain.wording import counted, printable, visible

_QUOTED_LENGTH = 300


class LineComment(Frozen):
    path: str = Field(min_length=1)
    line: int | None = Field(default=None, ge=1)
    """None for the whole file."""
    removed: bool = False
    """The change removes the line, so its number is from before the change."""
    outdated: bool = False
    """The line has changed since the comment was written."""
    quote: str = ""
    text: str

    def __str__(self) -> str:
        place = visible(self.path) + (f":{self.line}" if self.line else "")
        if self.removed:
            place += " (a removed line, numbered as it was before the change)"
        if self.outdated:
            place += " (the line has changed since)"
        lines = printable(self.quote).split("\n") if self.quote.strip() else []
        quoted = (f"> {line[:_QUOTED_LENGTH]}{'…' * (len(line) > _QUOTED_LENGTH)}" for line in lines)
        return "\n".join([place, *quoted, printable(self.text).strip()])


class CodeReview(Frozen):
    summary: str = ""
    comments: tuple[LineComment, ...] = ()

    def __str__(self) -> str:
        """The follow-up's text. It is empty if the review says nothing."""
        summary = printable(self.summary).strip()
        comments = [comment for comment in self.comments if comment.text.strip()]
        if not comments:
            return summary
        comments.sort(key=lambda comment: (comment.path, comment.line or 0))
        # An agent wrote the quoted code, and it must not pass for the reviewer's own words.
        lead = (
            f"Act on {counted(len(comments), 'comment')} on the diff. "
            'A line that starts with ">" quotes the code, and asks for nothing.'
        )
        numbered = (f"{number}. {comment}" for number, comment in enumerate(comments, 1))
        return "\n\n".join(filter(None, (summary, lead, *numbered)))


class InlinePost(Frozen):
    """Where a comment on a line stands on its forge, for a reply to it."""

    id: str
    path: str
    line: int | None = None
    removed: bool = False
