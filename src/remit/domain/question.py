"""A question that a ticket asks a person."""

import re
from collections import Counter
from typing import Literal

from pydantic import Field

from remit.domain.caveats import Caveat
from remit.domain.errors import Pause
from remit.domain.frozen import Frozen
from remit.domain.mandate import Grant

_CHOICES = {"scope": ("yes", "no", "defer"), "tests": ("yes", "no"), "land": ("yes", "no")}
_SPELLINGS = {
    "yes": ("yes", "y", "是", "好", "同意", "可以"),
    "no": ("no", "n", "否", "不", "不行", "不同意"),
    "defer": ("defer", "d", "推迟", "以后"),
}
_APPROVALS = ("land", "land it", "approve", "approved", "lgtm", "批准", "合入", "合并")
# Editors turn two hyphens into a dash.
_WITH_MESSAGE = re.compile(r"land\s+(?:--|[–—])message\s+(\S.*)", re.DOTALL | re.IGNORECASE)
_LINE_NUMBERS = re.compile(r"(?<=\S):\d+(?:[-–]\d+)?")


class Held(Frozen):
    """Finished work as a person is shown it, beside its diff."""

    digest: str
    """Of the diff, without the positions that change when the target moves."""
    message: str
    caveats: tuple[Caveat, ...] = ()
    refusal: str = ""
    """Why a commit hook refused the message that a person gave."""

    @property
    def gaps(self) -> Counter[tuple[str, str]]:
        """The caveats that hold work, without the line numbers that change when the target moves."""
        holding = (caveat for caveat in self.caveats if not caveat.only_informs)
        return Counter((caveat.kind, _LINE_NUMBERS.sub("", caveat.text)) for caveat in holding)


class Question(Frozen):
    kind: Literal["scope", "tests", "land", "text", "blocked"]
    """`tests` is the gate's one question, about tests and flagged files. `blocked` is why the Executor cannot go on."""
    key: str
    """Matches an answer to the code that asked."""
    text: str
    detail: str = ""
    paths: tuple[str, ...] = ()
    grants: tuple[Grant, ...] = ()
    """With `paths`, exactly what Yes adds to the mandate."""
    held: Held | None = Field(default=None, exclude_if=lambda held: held is None)
    """For a question of kind `land`."""

    @property
    def choices(self) -> tuple[str, ...]:
        return _CHOICES.get(self.kind, ())

    def choice(self, answer: str) -> str | None:
        """Returns the choice that an answer names, or None. "yes, but…" is only text."""
        word = answer.strip().rstrip(".!。！").casefold()
        if self.held and (word in _APPROVALS or _WITH_MESSAGE.match(word)):
            return "yes"
        return next((choice for choice in self.choices if word in _SPELLINGS[choice]), None)


def commit_message_in(answer: str) -> str | None:
    """The TEXT of `land --message TEXT`. A reply by e-mail quotes earlier messages, which are left out."""
    own_lines = (line for line in answer.split("\n") if not line.startswith(">"))
    if not (found := _WITH_MESSAGE.search("\n".join(own_lines))):
        return None
    text = found[1].strip()
    return text[1:-1] if re.fullmatch(r'"[^"]+"|“[^”]+”', text) else text


class NeedsAnswer(Pause):
    def __init__(self, question: Question) -> None:
        super().__init__(question.text)
        self.question = question
