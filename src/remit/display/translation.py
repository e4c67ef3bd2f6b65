"""Translation with gettext. Each language but English has one catalogue, in `locales/`."""

import io
import re
from collections.abc import Callable
from functools import cache
from gettext import GNUTranslations, NullTranslations
from pathlib import Path

_CHINESE_CHARACTER = re.compile("[\u4e00-\u9fff]")


class Translator:
    """Translates a message and fills in its `%(name)s` fields. Name it `_`, so that Babel can find the messages."""

    def __init__(self, catalogue: NullTranslations, host: Callable[[str], str] = str) -> None:
        self.catalogue = catalogue
        self.host = host
        """Rewords text that the host has written already, such as a stored reason. Only pages do."""

    def __call__(self, message: str, /, **values: object) -> str:
        return self.catalogue.gettext(message) % values

    def ngettext(self, singular: str, plural: str, num: int, **values: object) -> str:
        return self.catalogue.ngettext(singular, plural, num) % {"num": num, **values}


ENGLISH = Translator(NullTranslations())


@cache
def translator(language: str) -> Translator:
    """Compiles the catalogue on first use, so that there is no build step and English never loads Babel."""
    if language == "en":
        return ENGLISH
    from babel.messages.mofile import write_mo
    from babel.messages.pofile import read_po

    compiled = io.BytesIO()
    with (Path(__file__).parent / "locales" / f"{language}.po").open("rb") as source:
        write_mo(compiled, read_po(source, locale=language))
    return Translator(GNUTranslations(io.BytesIO(compiled.getvalue())))


def translator_for(text: str) -> Translator:
    """Returns the translator for the language that `text` is written in."""
    # Chinese is short and often sits among English names, so a small share of its characters is enough.
    is_chinese = len(_CHINESE_CHARACTER.findall(text)) * 8 > sum(map(str.isalpha, text))
    return translator("zh" if is_chinese else "en")
