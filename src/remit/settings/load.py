"""Loads the user's `config.toml`."""

import os
from pathlib import Path

from remit.domain.errors import RemitError
from remit.settings.home import Home
from remit.settings.toml import parse_toml
from remit.settings.user import Repo, Settings
from remit.settings.validation import validate


def load_settings(home: Home) -> Settings:
    """The user's settings, or the defaults if there is no file."""
    source = str(home.config)
    try:
        data = home.config.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        if home.config.is_symlink():
            raise RemitError(f"{source} is a link to a missing file.\nFix the link, or remove it.") from None
        return Settings()
    except OSError as error:
        raise RemitError(
            f"cannot read {source}: {error.strerror}.\nMake it a file that you can read, or remove it."
        ) from None
    settings = validate(Settings, parse_toml(data, source), source)
    repos = {name: _with_absolute_paths(repo, home.config.parent) for name, repo in settings.repos.items()}
    return settings.model_copy(update={"repos": repos})


def _with_absolute_paths(repo: Repo, folder: Path) -> Repo:
    """A relative path starts at the settings file, so that it means the same wherever Remit is run."""

    def absolute(path: Path) -> Path:
        return path if path.is_absolute() else Path(os.path.normpath(folder / path))

    sandbox = repo.sandbox.model_copy(update={"read": [absolute(path) for path in repo.sandbox.read]})
    return repo.model_copy(update={"path": absolute(repo.path), "sandbox": sandbox})
