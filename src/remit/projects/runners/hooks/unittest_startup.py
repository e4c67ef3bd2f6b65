"""Copied beside a check as `sitecustomize`, and loaded by the project's own Python, whatever its version.

It notes the outcome of each test that unittest's text runner runs. It imports nothing until the project does.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FOLDER = __file__.rpartition(os.sep)[0]
_running: "list[Any]" = []


def _id(test: "Any") -> str:
    name = str(getattr(test, "test_case", test).id() if type(test).__name__ == "_SubTest" else test.id())
    if type(test).__name__ == "_ErrorHolder":  # `setUpClass (module.Class)`
        name = ".".join(reversed(name.rstrip(")").split(" (")))
    return " ".join(name.replace("unittest.loader._FailedTest.", "").splitlines())


def _notes(result: "Any", passed: "list[str]") -> str:
    failed = [test for test, _ in result.failures + result.errors] + result.unexpectedSuccesses
    owners = {id(getattr(test, "test_case", test)): test for test in failed}  # one failure for all of its subtests
    notes = [f"passed\t{name}" for name in passed] + [f"failed\t{_id(test)}" for test in owners.values()]
    notes += ["skipped"] * (len(result.skipped) + len(result.expectedFailures))
    return "\n".join([*notes, "stopped" if result.shouldStop else "finished"])


def _watch(runner: "Any", passed: "list[str]") -> None:
    make_result = runner._makeResult

    def make_watched_result() -> "Any":
        result = make_result()
        add_success = result.addSuccess

        def note_success(test: "Any") -> None:
            passed.append(_id(test))
            add_success(test)

        result.addSuccess = note_success
        return result

    runner._makeResult = make_watched_result


def _patch(runner_class: "Any") -> None:
    import time

    run = runner_class.run

    def noted_run(runner: "Any", *arguments: "Any", **options: "Any") -> "Any":
        if _running or "PYTEST_CURRENT_TEST" in os.environ or not os.access(_FOLDER, os.W_OK):
            return run(runner, *arguments, **options)
        # Programs that a test starts must get the path as it comes.
        path = os.environ.pop("PYTHONPATH", "")
        others = os.pathsep.join(entry for entry in path.split(os.pathsep) if entry != _FOLDER)
        os.environ.update({"PYTHONPATH": others} if others else {})
        passed: list[str] = []
        _watch(runner, passed)
        _running.append(runner)
        try:
            with open(f"{_FOLDER}/unittest-{time.time():.6f}-{os.getpid()}", "wb") as file:  # noqa: PTH123
                result = run(runner, *arguments, **options)
                file.write(_notes(result, passed).encode(errors="replace"))
            return result
        finally:
            _running.clear()
            del runner._makeResult
            os.environ.update({"PYTHONPATH": path} if path else {})

    runner_class.run = noted_run


class _Finder:
    """Waits for `unittest.main`, which unittest imports just before its runner."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "unittest.main":
            sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
            _patch(__import__("unittest.runner").runner.TextTestRunner)


def _load_the_projects_own() -> None:
    """This module hides any other `sitecustomize`."""
    path, this = sys.path[:], sys.modules.pop(__name__)
    sys.path[:] = [entry for entry in path if entry != _FOLDER]
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this
    finally:
        sys.path.insert(path.index(_FOLDER), _FOLDER)  # pytest's plugin is there too


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, _Finder())
    _load_the_projects_own()
