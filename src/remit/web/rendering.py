"""Renders templates in each language, with every value escaped."""

import hashlib
from collections.abc import Callable
from contextvars import copy_context
from datetime import tzinfo
from functools import cache
from pathlib import Path, PurePath

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from jinja2.runtime import Macro
from markupsafe import Markup

from remit.display.labels import labels
from remit.display.translation import translator
from remit.domain.secrets import redacted
from remit.domain.wording import printable
from remit.settings.user import Settings
from remit.web.filters import ZONE, filters_for

FOLDER = Path(__file__).parent
_ASSETS = b"".join(file.read_bytes() for file in sorted(FOLDER.glob("static/*.*")))
STATIC = f"/static/{hashlib.sha256(_ASSETS).hexdigest()[:10]}"
"""Holds a hash of the files, so that a browser can cache them for ever."""
LANGUAGES = {"en": "en", "zh": "zh-Hans"}


def render(template: str, language: str, zone: tzinfo | None = None, /, **values: object) -> str:
    """Times are written in `zone`, and by default in this machine's."""
    context = copy_context()
    context.run(ZONE.set, zone)
    html = context.run(_environment(language).get_template(f"{template}.html").render, values)
    # Marks that reorder text could make a diff or a question read as something else.
    return printable(html).lstrip()


def repo_namer(settings: Settings) -> Callable[[str], str]:
    """Returns a function that gives a repository's short name: its key in `[repos]`, or else its folder."""
    names = {repo.name: name for name, repo in settings.repos.items()}
    return lambda repo: names.get(repo) or PurePath(repo).name


def _without_secrets(value: object) -> object:
    """Markup with tags comes from a filter or a macro, which redacted its text. Without, it may be a translation."""
    if isinstance(value, Markup):
        return value if "<" in value or value.startswith("data:") else Markup(redacted(str(value)))
    return redacted(value) if isinstance(value, str) else value


@cache
def _environment(language: str) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(FOLDER / "templates"),
        autoescape=True,
        finalize=_without_secrets,
        auto_reload=False,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=["jinja2.ext.i18n"],
    )
    _ = translator(language)
    environment.install_gettext_translations(_.catalogue, newstyle=True)  # type: ignore[attr-defined]
    environment.globals.update(static=STATIC, labels=labels(_), language=language, language_tag=LANGUAGES[language])
    environment.filters |= filters_for(language)
    common = vars(environment.get_template("parts/common.html").module)
    environment.globals |= {name: macro for name, macro in common.items() if isinstance(macro, Macro)}
    return environment
