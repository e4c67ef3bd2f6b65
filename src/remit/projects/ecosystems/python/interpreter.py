"""The Pythons on this machine, and what the one on PATH has installed."""

import json
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from shutil import which

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from remit.projects.ecosystems.python.requirements import name_in, parsed
from remit.projects.project import Project
from remit.projects.user_files import user_folder
from remit.sandbox.engine import Image
from remit.sandbox.toolchains import search_path

_PROBE = """
import json, os, sys
names = [name for folder in sys.path[1:] if os.path.isdir(folder) for name in os.listdir(folder)]
print(json.dumps([sys._base_executable, "%d.%d.%d" % sys.version_info[:3], sys.prefix, names]))
"""


@dataclass(frozen=True)
class Interpreter:
    program: str
    version: str = ""
    prefix: Path | None = None
    packages: dict[str, str] = field(default_factory=dict)

    def satisfies(self, line: str) -> bool:
        requirement = parsed(line)
        if requirement is None or requirement.url:
            return False
        if requirement.marker and not requirement.marker.evaluate({"python_version": self.version.rpartition(".")[0]}):
            return True
        version = self.packages.get(name_in(line))
        return version is not None and requirement.specifier.contains(version, prereleases=True)


def name_on_path(project: Project) -> str:
    return "python" if project.has_program("python") else "python3"


def on_path(project: Project) -> Interpreter:
    return _in_image(project.image, name_on_path(project)) if project.image else project.once(_on_host)


@cache
def _in_image(image: Image, name: str) -> Interpreter:
    return replace(_described(image.output([name, "-c", _PROBE])), program=name, prefix=None)


def _on_host() -> Interpreter:
    try:
        # From `/`, so that no module or version file of the repository comes into it.
        argv = ["python" if which("python") else "python3", "-c", _PROBE]
        return _described(subprocess.run(argv, cwd="/", capture_output=True, timeout=30, check=True).stdout)
    except (OSError, subprocess.SubprocessError):
        return Interpreter("python3")


def _described(answer: str | bytes) -> Interpreter:
    try:
        program, version, prefix, names = json.loads(answer)
    except ValueError:
        return Interpreter("python3")
    installed = (re.fullmatch(r"(.+?)-(\d[^-]*)(?:-.*)?\.(?:dist|egg)-info", name) for name in names)
    packages = {name_in(match[1]): match[2] for match in installed if match}
    return Interpreter(str(Path(program).resolve()), version, Path(prefix), packages)


def chosen_for(project: Project, default: Interpreter) -> Interpreter | None:
    """Return the Python that the project pins, or else one that it accepts, or else None."""
    pinned = re.match(r"\s*(\d+\.\d+)", project.text(".python-version") or project.at(".").text(".python-version"))
    accepted = _required_versions(project)
    pythons = [default] if project.image else [default, *_others()]
    usable = [python for python in pythons if python.version and accepted.contains(python.version)]
    preferred = [python for python in usable if pinned and f"{python.version}.".startswith(f"{pinned[1]}.")]
    return next(iter(preferred or usable), None)


def _required_versions(project: Project) -> SpecifierSet:
    in_poetry = str(project.table("pyproject.toml", "tool", "poetry", "dependencies").get("python", ""))
    setup = project.text("setup.cfg") + project.text("setup.py")
    in_setup = re.search(r"""python_requires\s*=\s*["']?([^"'\n]+)""", setup)
    declared = project.table("pyproject.toml", "project").get("requires-python")
    try:
        return SpecifierSet(str(declared or in_poetry.replace("^", ">=") or (in_setup[1] if in_setup else "")))
    except InvalidSpecifier:
        return SpecifierSet()


def _others() -> Iterator[Interpreter]:
    """Yield the other Pythons, newest first. Their versions are read from their paths."""
    programs = [program for folder in search_path() if folder.name != "shims" for program in folder.glob("python3.*")]
    programs += user_folder("PYENV_ROOT", ".pyenv").glob("versions/3.*/bin/python")
    programs += user_folder("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python").glob("cpython-3.*/bin/python")
    versions = {program: re.search(r"3\.(\d+)(?:\.\d+)?(?=$|[/-](?!config))", str(program)) for program in programs}
    for program, version in sorted(versions.items(), key=lambda pair: -int(pair[1][1]) if pair[1] else 0):
        if version:
            yield Interpreter(str(program.resolve()), version[0])
