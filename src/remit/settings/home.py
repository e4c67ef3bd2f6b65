"""Where the user's settings and Remit's state are kept."""

import os
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from remit.domain.errors import RemitError

_SET_REMIT_HOME = "Set REMIT_HOME to a folder that you can write to."


@dataclass(frozen=True)
class Home:
    config: Path
    """The `config.toml` file, which need not exist."""
    state: Path
    """The folder for the store, worktrees and saved output."""

    @classmethod
    def find(cls) -> "Home":
        """`REMIT_HOME` holds both; without it, the platform's usual folders do. Creates nothing."""
        try:
            if named := os.environ.get("REMIT_HOME", "").strip():
                config = state = Path(named).expanduser()
            else:
                config = platformdirs.user_config_path("remit")
                state = platformdirs.user_state_path("remit")
            return cls(config=config.resolve() / "config.toml", state=state.resolve())
        except (OSError, RuntimeError) as error:
            raise RemitError(f"cannot find a folder for Remit's state ({error}).\n{_SET_REMIT_HOME}") from error

    def make_state(self) -> Path:
        """Create the state folder, for this user alone: it holds their code and conversations."""
        try:
            self.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            cause = "a file has that name" if isinstance(error, FileExistsError) else error.strerror
            raise RemitError(f"cannot create the state folder {self.state}: {cause}.\n{_SET_REMIT_HOME}") from error
        if not os.access(self.state, os.W_OK | os.X_OK):
            raise RemitError(f"cannot write to the state folder {self.state}.\n{_SET_REMIT_HOME}")
        return self.state
