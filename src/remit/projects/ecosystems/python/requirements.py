"""What a Python project's tests need installed, going by its manifests, its task files and its CI."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from packaging.requirements import InvalidRequirement, Requirement

from remit.projects.ecosystems.python.tasks import Task, all_tasks, ini_sections, pip_arguments, suite_tasks
from remit.projects.project import Project
from remit.projects.shell import Step, steps
from remit.projects.tree import join, parent, strings

_FOR_TESTS = ("test", "tests", "testing")
_FOR_DEVELOPERS = ("dev", "develop", "development")
_RUNTIME_FILE = re.compile(r"requirements\.txt|requirements/(base|main|common)\.txt")
_TEST_FILE = re.compile(r"tests?[-_/]requirements\.txt|requirements[-_/.]test(s|ing)?\.txt")
_DEV_FILE = re.compile(r"dev[-_]requirements\.txt|requirements[-_/.]dev\.txt")
_RUNS_TESTS = re.compile(r"\b(pytest|unittest|coverage run|tox|nox|(make|manage\.py) test|run_?tests)\b")
_NOT_NEEDED = re.compile(r"(tox|virtualenv)-|.*\.(whl|gz)$")
_TOOLING = frozenset({"pip", "tox", "nox", "uv", "poetry", "pdm", "hatch", "pipenv", "twine", "codecov", "coveralls"})


@dataclass
class Requirements:
    packages: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    extras: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)

    def add(self, task: Task, project: Project) -> None:
        """Add a task's plain requirements and tracked files, but never a URL or an option that names an index."""
        self.extras += task.extras
        self.groups += task.groups
        for word in task.packages:
            if file := re.fullmatch(r"(?:-r|--requirement)[ =]?(\S+)", word):
                self.files += [join(file[1])] * project.has(file[1])
            elif extras := re.fullmatch(r"(?:(?:-e|--editable) ?)?\./?\[(.*)\]", word):
                self.extras += re.findall(r"[\w.-]+", extras[1])
            elif group := re.fullmatch(r"--group[ =](\S+)", word):
                self.groups.append(group[1])
            elif (package := parsed(word)) and not package.url and not _NOT_NEEDED.match(package.name):
                self.packages += [word] * (name_in(word) not in _TOOLING)

    def arguments(self, project: Project) -> list[str]:
        """Return the arguments for `pip install`."""
        files = (word for file in dict.fromkeys(self.files) for word in ("-r", file))
        return [*files, *self._expanded(project)]

    def listed(self, project: Project) -> list[str]:
        """Return every requirement, including those in the files."""
        return [*self._expanded(project), *(line for file in self.files for line in _lines(project, file))]

    def _expanded(self, project: Project) -> list[str]:
        own, extras = own_name(project), extras_of(project)
        found: dict[str, None] = {}
        waiting = [*self.packages, *(item for name in self.groups for item in group(project, name))]
        waiting += (item for name in self.extras for item in extras.get(name, ()))
        while waiting:
            if (line := waiting.pop(0)) not in found:
                found[line] = None
                if name_in(line) == own and (requirement := parsed(line)):  # An extra may name other extras.
                    waiting += (item for name in requirement.extras for item in extras.get(name, ()))
        return [line for line in found if name_in(line) != own and not line.startswith("-")]


def for_tests(project: Project) -> Requirements:
    """Return what the project declares for its tests, or else for its developers."""
    extras, groups = extras_of(project), groups_of(project)
    wanted = Requirements(_runtime(project), list(filter(_RUNTIME_FILE.fullmatch, project.files)))
    for names, file in ((_FOR_TESTS, _TEST_FILE), (_FOR_DEVELOPERS, _DEV_FILE)):
        found = Task(
            [f"-r {path}" for path in project.files if file.fullmatch(path)],
            [name for name in names if name in extras],
            [name for name in names if name in groups],
        )
        wanted.add(found, project)
        if found != Task():
            break
    return wanted


def as_in_ci(project: Project) -> Requirements:
    """Return `for_tests`, plus what tox, nox, Hatch and CI's test jobs install."""
    wanted = for_tests(project)
    for task in suite_tasks(project):
        wanted.add(task, project)
    for job in project.jobs:
        if any(_RUNS_TESTS.search(step.script) for step in job.steps):
            for step in job.steps:
                for command in steps(step.script, step.cwd) if not step.left_out else ():
                    wanted.add(_installed_by(command, project), project)
    return wanted


def for_tool(project: Project, program: str) -> list[str]:
    """Return requirements for a linter, at the version that the project names and with its plugins."""
    everything = Requirements(extras=list(extras_of(project)), groups=list(groups_of(project)))
    everything.files = [file for file in project.files if re.fullmatch(r"[\w-]*requirements[\w/-]*\.txt", file)]
    for task in all_tasks(project).values():
        everything.add(task, project)
    for step in (step for job in project.jobs for step in job.steps if not step.left_out):
        everything.packages += [step.pin] * bool(step.pin)
        for command in steps(step.script, step.cwd):
            everything.add(_installed_by(command, project), project)
    lines = [line for line in everything.listed(project) if (requirement := parsed(line)) and not requirement.url]
    tool = "import-linter" if program == "lint-imports" else program
    named = [line for line in lines if name_in(line) == tool] or [tool]
    pinned = _locked(project, tool) or next((line for line in named if "==" in line), named[0])
    plugins = ("types-",) if tool == "mypy" else (f"{tool}-",) if tool in ("flake8", "pylint") else ()
    return [pinned, *{name_in(line): line for line in lines if name_in(line).startswith(plugins)}.values()]


def parsed(line: str) -> Requirement | None:
    try:
        return Requirement(line)
    except InvalidRequirement:
        return None


def name_in(line: str) -> str:
    name = re.match(r"[\w.-]*", line.strip())
    return re.sub(r"[-_.]+", "-", name[0]).lower() if name else ""


def own_name(project: Project) -> str | None:
    tables = (project.table("pyproject.toml", "project"), project.table("pyproject.toml", "tool", "poetry"))
    names = (table.get("name") for table in (*tables, ini_sections(project.text("setup.cfg")).get("metadata", {})))
    return next((name_in(name) for name in names if isinstance(name, str)), None)


def extras_of(project: Project) -> dict[str, list[str]]:
    """Return each extra's requirements. Those of `setup.py` are known by name only."""
    in_code = re.search(r"(?is)extras_require\W+(.*)", project.text("setup.py"))
    names = re.findall(r"""(\w+)["']?\]?\s*[:=]\s*[\[(\w]""", in_code[1]) if in_code else []
    in_cfg = ini_sections(project.text("setup.cfg")).get("options.extras_require", {})
    declared = project.table("pyproject.toml", "project", "optional-dependencies")
    return {
        **{name: [] for name in names if name in (*_FOR_TESTS, *_FOR_DEVELOPERS, "all")},
        **{name: list(filter(parsed, lines.splitlines())) for name, lines in in_cfg.items()},
        **{name: strings(lines) for name, lines in declared.items()},
    }


def group(project: Project, name: str, above: tuple[str, ...] = ()) -> Iterator[str]:
    items = groups_of(project).get(name)
    for item in items if isinstance(items, list) and name not in above else ():
        if isinstance(item, dict):
            yield from group(project, str(item.get("include-group")), (*above, name))
        elif isinstance(item, str):
            yield item


def groups_of(project: Project) -> dict[str, object]:
    older = project.table("pyproject.toml", "tool", "uv").get("dev-dependencies")
    pdm = project.table("pyproject.toml", "tool", "pdm", "dev-dependencies")
    return ({"dev": older} if older else {}) | pdm | project.table("pyproject.toml", "dependency-groups")


def _runtime(project: Project) -> list[str]:
    in_cfg = ini_sections(project.text("setup.cfg")).get("options", {}).get("install_requires", "")
    declared = strings(project.table("pyproject.toml", "project").get("dependencies"))
    return [*declared, *filter(parsed, in_cfg.splitlines())]


def _lines(project: Project, file: str, above: tuple[str, ...] = ()) -> Iterator[str]:
    for line in project.text(file).replace("\\\n", " ").splitlines() if file not in above else ():
        line = re.sub(r"(^|\s)(#|--hash).*", "", line).strip()
        if included := re.fullmatch(r"(?:-r|--requirement)[ =]?(\S+)", line):
            yield from _lines(project, join(parent(file), included[1]), (*above, file))
        elif line:
            yield line


def _locked(project: Project, name: str) -> str | None:
    locks = "".join(map(project.text, ("uv.lock", "poetry.lock", "pdm.lock")))
    versions = re.findall(rf'(?m)^name = "{re.escape(name)}"\nversion = "(.*)"', locks)
    return f"{name}=={versions[0]}" if len(versions) == 1 else None


def _installed_by(step: Step, project: Project) -> Task:
    step = step.as_module()
    words = step.words[1:] if step.words[:2] == ("uv", "pip") else step.words
    if step.cwd != project.folder:
        return Task()
    if re.fullmatch(r"pip\d?", words[0]) and words[1:2] == ("install",):
        return Task(pip_arguments(words[2:]))
    if step.program in ("uv", "poetry", "pdm") and words[1:2] in (("sync",), ("install",)):
        extras = list(extras_of(project)) if "--all-extras" in words else step.values("--extra", "--extras", "-E")
        return Task([], extras, [name for value in step.values("--group", "--with", "-G") for name in value.split(",")])
    return Task()
