"""Copied beside a check and loaded by the project's own pytest, whatever its Python.

It makes a failing run report every failure, and notes which tests passed without flooding the output.
"""

import contextlib
import os
import sys
from pathlib import Path
from typing import Any

_FOLDER = Path(__file__).parent
# Left behind by a crash, which under -q leaves no trace in the output.
_RUNNING = _FOLDER / f"running-{os.getpid()}"


def pytest_load_initial_conftests() -> None:
    # Tests that start pytest themselves must get it as it comes.
    sys.path[:] = [entry for entry in sys.path if Path(entry) != _FOLDER]
    entries = os.environ.pop("PYTHONPATH", "").split(os.pathsep)
    others = os.pathsep.join(entry for entry in entries if Path(entry) != _FOLDER)
    if others:
        os.environ["PYTHONPATH"] = others


def pytest_configure(config: Any) -> None:
    if not hasattr(config, "workerinput"):
        with contextlib.suppress(OSError):
            _RUNNING.touch()
    config.option.maxfail = 0
    config.option.continue_on_collection_errors = True
    reporter_is_on = hasattr(config.option, "reportchars")
    if reporter_is_on:
        config.option.reportchars += "fE"
        config.option.no_summary = False
        config.option.verbose = max(config.option.verbose, -1)  # -qq drops the counts


def pytest_unconfigure() -> None:
    with contextlib.suppress(OSError):
        _RUNNING.unlink()


def pytest_terminal_summary(terminalreporter: Any, config: Any) -> None:
    if hasattr(config, "workerinput"):
        return
    passed = [config.cwd_relative_nodeid(report.nodeid) for report in terminalreporter.stats.get("passed", ())]
    with contextlib.suppress(OSError), (_FOLDER / "passed").open("ab") as notes:
        notes.write("".join(f"{name}\n" for name in passed).encode(errors="replace"))
