"""Counts words, where each Chinese or Japanese character is one."""

import re
from itertools import islice

_CHARACTERS = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_PUNCTUATION = "\u3000-\u303f\uff00-\uff0f\uff1a-\uff20"
# A run with no spaces cannot pass for one word.
_WORD = re.compile(rf"[{_CHARACTERS}]|[^\s{_CHARACTERS}{_PUNCTUATION}]{{1,60}}|[\s{_PUNCTUATION}]{{60}}")


def truncate_words(text: str, words: int) -> str:
    """Returns the text up to where the first word too many starts."""
    extra = next(islice(_WORD.finditer(text), min(words, len(text)), None), None)
    return text[: extra.start()].rstrip() if extra else text
