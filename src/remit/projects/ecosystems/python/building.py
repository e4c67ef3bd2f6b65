"""How a Python project is built, and whether a clean checkout needs that before it imports."""

import re
import shlex

from remit.projects.project import Project
from remit.projects.tree import strings

_LEGACY = "setuptools.build_meta:__legacy__"
_OUT_OF_TREE = ("mesonpy", "scikit_build_core", "maturin")
_GENERATES = re.compile(
    r"ext[_-]modules|cythonize|cffi_modules|rust[_-]extensions|version[_-]file|write_to|cmdclass"
    r"|tool\.hatch\.build(\.targets\.wheel)?\.hooks|tool\.poetry\.build|backend-path"
)


def is_package(project: Project) -> bool:
    """Whether the project says how it is built. A bare [project] is often only an application's dependencies."""
    is_off = project.table("pyproject.toml", "tool", "poetry").get("package-mode") is False
    return not is_off and (project.has("setup.py") or bool(project.table("pyproject.toml", "build-system")))


def is_built(project: Project) -> bool:
    """Whether an extension or a generated module is missing from a clean checkout."""
    settings = project.text("pyproject.toml") + project.text("setup.py")
    is_generated = _GENERATES.search(settings) or re.search(r"(?m)version_*\.py$", project.text(".gitignore"))
    return is_package(project) and (_backend(project).startswith(_OUT_OF_TREE) or bool(is_generated))


def get_tools(project: Project, python: str, *more: str) -> list[str]:
    """Return the command that caches the build requirements, so that builds can run offline."""
    declared = strings(project.table("pyproject.toml", "build-system").get("requires", ["setuptools"]))
    if "use_scm_version" in project.text("setup.py"):
        declared.append("setuptools-scm")
    declared += ["editables"] * _backend(project).startswith(("hatchling", "pdm"))
    wanted = shlex.join([*declared, *more])
    return [f"{python} -m pip install -q --upgrade --target {_tools(project)} {wanted}"] if wanted else []


def build(project: Project, python: str) -> str:
    """Return the command that builds in place. Calling the backend directly is much faster than pip."""
    module, _, attribute = _backend(project).partition(":")
    is_own = "backend-path" in project.table("pyproject.toml", "build-system")
    if is_own or module.startswith(_OUT_OF_TREE) or not re.fullmatch(r"[\w.:]+", _backend(project)):
        return reinstall(project, python)
    backend = f"{module}.{attribute}".rstrip(".")
    code = f"import tempfile, {module}; {backend}.build_editable(tempfile.mkdtemp())"
    return f"PYTHONPATH={_tools(project)} {python} -c '{code}'"


def reinstall(project: Project, python: str) -> str:
    tools = _tools(project)
    options = "-q --no-deps --no-build-isolation --no-index"
    return f'PYTHONPATH={tools} PATH={tools}/bin:"$PATH" {python} -m pip install {options} -e .'


def _backend(project: Project) -> str:
    return str(project.table("pyproject.toml", "build-system").get("build-backend", _LEGACY))


def _tools(project: Project) -> str:
    suffix = "" if project.folder == "." else "-" + re.sub(r"\W", "-", project.folder)
    return f'"$XDG_CACHE_HOME/python-build{suffix}"'
