"""pytest and unittest, under pip, uv or Poetry."""

import re
import shlex
from shutil import which

from remit.projects.ecosystems.project import Ecosystem, Project
from remit.projects.naming import is_test_case
from remit.projects.tree import name_of, parent
from remit.sandbox.venvs import installs_editable

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt")
_REQUIREMENTS = re.compile(r"((dev|test)[-_])?requirements([-_](dev|tests?))?\.txt|requirements/(base|dev|tests?)\.txt")
_TEST_GROUPS = ("dev", "test", "tests", "testing")
_SAMPLE = 30


def _check(project: Project) -> str | None:
    tests = _tests(project)
    if not tests:
        return None
    python = _python(project)
    # Uninstalled, a src layout does not import at all, or imports some other copy.
    uninstalled = _has_src_layout(project) and not _is_editable(project)
    if _uses_pytest(project, tests):
        on_path = "pythonpath" in _settings(project)
        return f"{python} -m pytest -q" + (" -o pythonpath=src" if uninstalled and not on_path else "")
    if project.has("manage.py"):
        return f"{python} manage.py test -v 2"
    top = tests[0].partition("/")[0]
    # Discovery does not enter a folder that is no package.
    start = f" -s {shlex.quote(top)}" if top != tests[0] and not project.has(f"{top}/__init__.py") else ""
    return f"{'PYTHONPATH=src ' if uninstalled else ''}{python} -m unittest discover{start} -v"


def _tests(project: Project) -> list[str]:
    """The project's own test modules: not those of a project nested in it."""
    nested = tuple(f"{parent(f)}/" for f in project.files if "/" in f and name_of(f) in _MANIFESTS[:2])
    tests = [f for f in project.files if f.endswith(".py") and is_test_case(f) and not f.startswith(nested)]
    if project.has(*_MANIFESTS, "pytest.ini", "tox.ini", "manage.py"):
        return tests
    nested = tuple(f"{parent(f)}/" for f in project.files if name_of(f) == "requirements.txt")
    return [test for test in tests if not test.startswith(nested)]


def _uses_pytest(project: Project, tests: list[str]) -> bool:
    if project.has("pytest.ini", "pytest.toml") or any(name_of(f) == "conftest.py" for f in project.files):
        return True
    if "pytest" in _settings(project):
        return True
    if project.has("manage.py"):
        return False
    sources = [project.text(test) for test in tests[:_SAMPLE]]
    if any("pytest" in source or "TestCase" not in source for source in sources):
        return True
    return not _is_discoverable(project, tests)


def _is_discoverable(project: Project, tests: list[str]) -> bool:
    """Whether one `unittest discover` finds every test."""
    folders = {parent(test) for test in tests}
    bare = {folder for folder in folders if folder != "." and not project.has(f"{folder}/__init__.py")}
    tops = {test.partition("/")[0] for test in tests}
    is_named = all(name_of(test).startswith("test") for test in tests)
    return is_named and (not bare or (len(tops) == 1 and bare == tops))


def _settings(project: Project) -> str:
    names = ["pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "pytest.ini", *_requirements(project)]
    return "\n".join(map(project.text, names))


def _requirements(project: Project) -> list[str]:
    return [name for name in project.files if _REQUIREMENTS.fullmatch(name)]


def _has_src_layout(project: Project) -> bool:
    modules = any(name.startswith("src/") and name.endswith(".py") for name in project.files)
    return modules and not project.has("src/__init__.py")


def _is_editable(project: Project) -> bool:
    """Whether the checks' environment imports the project from its own folder."""
    if not project.has_installed(".venv"):
        return _manager(project) is not None
    folder = project.checkout / project.folder
    return installs_editable(folder / ".venv", folder)


def _manager(project: Project) -> str | None:
    return next((tool for tool in ("uv", "poetry") if project.has(f"{tool}.lock") and which(tool)), None)


def _python(project: Project) -> str:
    if project.has_installed(".venv") or _manager(project):
        # Only the root's .venv is on PATH.
        return "python" if project.folder == "." else ".venv/bin/python"
    return "python" if which("python") else "python3"


def _prepare(project: Project) -> str | None:
    extras = [x for x in _TEST_GROUPS if x in project.table("pyproject.toml", "project", "optional-dependencies")]
    match _manager(project):
        case "uv":  # --inexact keeps what the user installed by hand, which may be the runner
            return "uv sync --inexact" + "".join(f" --extra {extra}" for extra in extras)
        case "poetry":
            return "export POETRY_VIRTUALENVS_IN_PROJECT=true && poetry lock && poetry install"
    wanted = [word for name in _requirements(project) for word in ("-r", name)]
    if project.has("setup.py") or any(project.table("pyproject.toml", t) for t in ("project", "build-system")):
        wanted += ["-e", f".[{','.join(extras)}]" if extras else "."]
    groups = project.table("pyproject.toml", "dependency-groups")
    listed = (groups[name] for name in _TEST_GROUPS if isinstance(groups.get(name), list))
    wanted += [requirement for group in listed for requirement in group if isinstance(requirement, str)]
    return _pip_install(project, wanted) if wanted else None


def _pip_install(project: Project, wanted: list[str]) -> str:
    install = f".venv/bin/python -m pip install {shlex.join(wanted)}"
    if not project.has_installed(".venv"):
        runner = " pytest" if _uses_pytest(project, _tests(project)) else ""
        return f"{_python(project)} -m venv --system-site-packages .venv && {install}{runner}"
    if project.has_installed(".venv/bin/pip"):
        return install
    if which("uv"):
        return f"uv pip install --python .venv {shlex.join(wanted)}"
    return f".venv/bin/python -m ensurepip && {install}"


def _needs_prepare(project: Project) -> bool:
    return _manager(project) is not None and not project.has_installed(".venv")


PYTHON = Ecosystem(_MANIFESTS, _check, _prepare, _needs_prepare)
