"""Real programs that tests need."""

import os
import shutil
from pathlib import Path

import pytest


def need(program):
    """Returns the program's path. Without the program the test is skipped, except in CI, where it fails."""
    # Debian keeps PostgreSQL's server programs off PATH.
    folders = [os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    found = shutil.which(program, path=os.pathsep.join(folders))
    if not found:
        missing(f"{program} is not installed")
    return found


def missing(reason):
    """Skips the test, or in CI fails it."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
