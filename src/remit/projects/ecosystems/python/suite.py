"""A Python project's tests, and the command that runs them."""

import re
import shlex

from remit.projects.ecosystems.python.interpreter import name_on_path
from remit.projects.ecosystems.python.tasks import suite_tasks
from remit.projects.naming import is_test_case
from remit.projects.project import Project
from remit.projects.shell import steps
from remit.projects.tree import name_of, parent

_PACKAGE_MARKERS = ("pyproject.toml", "setup.py")
MARKERS = (*_PACKAGE_MARKERS, "setup.cfg", "requirements.txt")

_SCRIPTS = ("runtests.py", "run_tests.py", "tests/runtests.py", "tests/manage.py")
_SAMPLE = 30


def command(project: Project, *, in_venv: bool, editable: bool) -> str:
    # Only the root's .venv is on PATH.
    python = name_on_path(project) if not in_venv else "python" if project.folder == "." else ".venv/bin/python"
    # Uninstalled, a src layout does not import at all, or imports some other copy.
    uninstalled = has_src_layout(project) and not editable
    if uses_pytest(project):
        on_path = "pythonpath" in _settings(project)
        return f"{python} -m pytest -q{' -o pythonpath=src' * (uninstalled and not on_path)}{_folders(project)}"
    python = f"{'PYTHONPATH=src ' * uninstalled}{python}"
    if project.has("manage.py"):
        return f"{python} manage.py test -v 2"
    if script := _script(project):
        return f"{python} {script}" + " test" * script.endswith("manage.py")
    first = tests(project)[0]
    top = first.partition("/")[0]
    # Discovery does not enter a folder that is no package.
    start = f" -s {shlex.quote(top)}" if top != first and not project.has(f"{top}/__init__.py") else ""
    return f"{python} -m unittest discover{start} -v"


def tests(project: Project) -> list[str]:
    """Return the project's own test modules, without those of a project nested in it."""
    nested = tuple(f"{parent(f)}/" for f in project.files if "/" in f and name_of(f) in _PACKAGE_MARKERS)
    found = [f for f in project.own_files if f.endswith(".py") and is_test_case(f) and not f.startswith(nested)]
    if project.has(*MARKERS, "pytest.ini", "tox.ini", "manage.py"):
        return found
    nested = tuple(f"{parent(f)}/" for f in project.files if name_of(f) == "requirements.txt")
    return [test for test in found if not test.startswith(nested)]


def uses_pytest(project: Project) -> bool:
    if project.has("pytest.ini", "pytest.toml") or any(name_of(f) == "conftest.py" for f in project.files):
        return True
    if "pytest" in _settings(project):
        return True
    found = tests(project)
    if not found or project.has("manage.py") or _script(project):
        return False
    sources = [project.text(test) for test in found[:_SAMPLE]]
    if any("pytest" in source or "TestCase" not in source for source in sources):
        return True
    return not _is_discoverable(project, found)


def has_src_layout(project: Project) -> bool:
    modules = any(name.startswith("src/") and name.endswith(".py") for name in project.files)
    return modules and not project.has("src/__init__.py")


def _script(project: Project) -> str | None:
    return next((script for script in _SCRIPTS if re.search("django|unittest", project.text(script))), None)


def _folders(project: Project) -> str:
    """Return the paths that the project's own commands give pytest, if its settings name none."""
    if "testpaths" in _settings(project):
        return ""
    scripts = [step.script for job in project.jobs for step in job.steps if step.cwd == project.folder]
    scripts += [command for task in suite_tasks(project) for command in task.commands]
    found = (step.as_module() for script in scripts for step in steps(script, "."))
    runs = [step for step in found if step.program == "pytest"]
    valued = ("--cov", "--ignore", "-c", "-k", "-m", "-p", "--rootdir")
    named = [[word.rstrip("/") for word in run.operands(*valued)] for run in runs]
    paths = [[path for path in words if project.has(path) or project.has_folder(path)] for words in named]
    wanted = sorted({path for each in paths for path in each}) if all(paths) else []
    is_narrower = any(not any(f"{test}/".startswith(f"{path}/") for path in wanted) for test in tests(project))
    return f" {shlex.join(wanted)}" if wanted and is_narrower else ""


def _is_discoverable(project: Project, tests: list[str]) -> bool:
    """Whether one `unittest discover` finds every test."""
    folders = {parent(test) for test in tests}
    bare = {folder for folder in folders if folder != "." and not project.has(f"{folder}/__init__.py")}
    tops = {test.partition("/")[0] for test in tests}
    is_named = all(name_of(test).startswith("test") for test in tests)
    return is_named and (not bare or (len(tops) == 1 and bare == tops))


def _settings(project: Project) -> str:
    lists = (name for name in project.files if re.fullmatch(r"[\w-]*requirements[\w/-]*\.txt", name))
    names = ["pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "pytest.ini", *lists]
    return "\n".join(map(project.text, names))
