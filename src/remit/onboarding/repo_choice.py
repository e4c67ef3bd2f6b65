"""Adding a repository to the settings without an editor."""

import re
from itertools import count
from pathlib import Path

from remit.app import App
from remit.domain.errors import RemitError
from remit.git import Clone, Repository
from remit.settings import remotes
from remit.settings.user import Settings
from remit.settings.writing import change_settings
from remit.tickets.opening import require_state_outside
from remit.workspace.target import find_branch

_NAME = re.compile(r"\w[\w.-]{0,63}")
_MAX_PLACE = 1_000


async def add_repository(app: App, place: str, name: str = "") -> str:
    """Saves a checkout's folder or a remote's address, once git can read it. Returns its name in [repos]."""
    if name and not _NAME.fullmatch(name):
        raise RemitError("the Name field takes up to 64 letters, digits, dots and hyphens.")
    _require_no_grants(app.settings, name)
    repo = await _open(app, place)
    await find_branch(repo, None)
    settings = app.reloaded().settings  # The file may have been edited during the wait.
    # A second entry for one repository would hide what the first sets.
    if known := next((key for key, entry in settings.repos.items() if entry.name == repo.name), None):
        return known
    _require_no_grants(settings, name)
    name = name or _free_name(settings, repo.name)
    url, path = (place, None) if isinstance(repo, Clone) else (None, str(repo.root))
    change_settings(app.home, {("repos", name, "url"): url, ("repos", name, "path"): path})
    return name


def _require_no_grants(settings: Settings, name: str) -> None:
    """Variables, grants and rules were given to one repository, and must not pass to another."""
    entry = settings.repos.get(name)
    in_use = {rule.repo for rule in settings.rules} | ({settings.jira.repo} if settings.jira else set())
    if entry and (entry.model_fields_set - {"path", "url"} or name in in_use):
        raise RemitError(
            f"{name} has settings or rules of its own, so only config.toml can point it elsewhere.\n"
            "Choose another name."
        )


async def _open(app: App, place: str) -> Repository:
    if not (place.startswith(("/", "~")) or remotes.is_url(place)) or not place.isprintable() or place[_MAX_PLACE:]:
        raise RemitError("give a folder's full path, such as /home/me/shop, or a git address.")
    if remotes.is_url(place):
        if remotes.holds_secret(place):
            raise RemitError("that address holds an account or a token.\nLeave that out, and let git supply it.")
        return await Clone.of(place, app.home.make_state() / "clones")
    try:
        repo = await Repository.open(Path(place).expanduser())
    except (OSError, RuntimeError):
        raise RemitError(f"{place} is not a folder.") from None
    require_state_outside(app, repo)
    return repo


def _free_name(settings: Settings, place: str) -> str:
    last = re.split(r"[/:]", place)[-1].removesuffix(".git")
    stem = re.sub(r"[^\w.-]+", "-", last).strip("-.")[:60] or "repository"
    names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return next(name for name in names if name not in settings.repos)
