"""A question that a ticket asks a person."""

from typing import Literal

from remit.domain.errors import Pause
from remit.domain.frozen import Frozen
from remit.domain.mandate import Grant

_CHOICES = {"scope": ("yes", "no", "defer"), "tests": ("yes", "no"), "land": ("yes", "no"), "text": ()}
_SPELLINGS = {
    "yes": ("yes", "y", "是", "好", "同意", "可以"),
    "no": ("no", "n", "否", "不", "不行", "不同意"),
    "defer": ("defer", "d", "推迟", "以后"),
}


class Question(Frozen):
    kind: Literal["scope", "tests", "land", "text"]
    """`tests` is the gate's one question, about tests and flagged files."""
    key: str
    """Matches an answer to the code that asked."""
    text: str
    detail: str = ""
    paths: tuple[str, ...] = ()
    grants: tuple[Grant, ...] = ()
    """With `paths`, exactly what Yes adds to the mandate."""

    @property
    def choices(self) -> tuple[str, ...]:
        return _CHOICES[self.kind]

    def choice(self, answer: str) -> str | None:
        """Returns the choice that an answer names, or None. "yes, but…" is only text."""
        word = answer.strip().rstrip(".!。！").casefold()
        return next((choice for choice in self.choices if word in _SPELLINGS[choice]), None)


class NeedsAnswer(Pause):
    def __init__(self, question: Question) -> None:
        super().__init__(question.text)
        self.question = question
