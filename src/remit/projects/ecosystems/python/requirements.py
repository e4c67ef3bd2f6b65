"""What a Python project's tests need installed, going by its manifests, its task files and its CI."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from packaging.requirements import InvalidRequirement, Requirement

from remit.projects.ecosystems.python.tasks import Task, all_tasks, ini_sections, pip_arguments, strings, suite_tasks
from remit.projects.project import Project
from remit.projects.shell import Step, steps
from remit.projects.tree import join, parent

_FOR_TESTS = ("test", "tests", "testing")
_FOR_DEVELOPERS = ("dev", "develop", "development")
_RUNTIME_FILE = re.compile(r"requirements\.txt|requirements/(base|main|common)\.txt")
_TEST_FILE = re.compile(r"tests?[-_/]requirements\.txt|requirements[-_/.]test(s|ing)?\.txt")
_DEV_FILE = re.compile(r"dev[-_]requirements\.txt|requirements[-_/.]dev\.txt")
_RUNS_TESTS = re.compile(r"\b(pytest|unittest|coverage run|tox|nox|(make|manage\.py) test|run_?tests)\b")
_TOOLING = frozenset({"pip", "tox", "nox", "uv", "poetry", "pdm", "hatch", "pipenv", "twine", "codecov", "coveralls"})


@dataclass
class Wanted:
    packages: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    extras: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)

    def add(self, task: Task, project: Project) -> None:
        """Only plain requirements and tracked files: never an address, or an option that names an index."""
        self.extras += task.extras
        self.groups += task.groups
        for word in task.packages:
            if file := re.fullmatch(r"(?:-r|--requirement)[ =]?(\S+)", word):
                self.files += [join(file[1])] * project.has(file[1])
            elif extras := re.fullmatch(r"(?:(?:-e|--editable) ?)?\./?\[(.*)\]", word):
                self.extras += re.findall(r"[\w.-]+", extras[1])
            elif group := re.fullmatch(r"--group[ =](\S+)", word):
                self.groups.append(group[1])
            elif (it := parsed(word)) and not it.url and not re.match(r"(tox|virtualenv)-|.*\.(whl|gz)$", it.name):
                self.packages += [word] * (name_in(word) not in _TOOLING)

    def arguments(self, project: Project) -> list[str]:
        """For `pip install`."""
        files = (word for file in dict.fromkeys(self.files) for word in ("-r", file))
        return [*files, *self._expanded(project)]

    def listed(self, project: Project) -> list[str]:
        """With the lines of the files in their place."""
        return [*self._expanded(project), *(line for file in self.files for line in _lines(project, file))]

    def _expanded(self, project: Project) -> list[str]:
        own, extras = own_name(project), extras_of(project)
        found: dict[str, None] = {}
        waiting = [*self.packages, *(it for name in self.groups for it in group(project, name))]
        waiting += (it for name in self.extras for it in extras.get(name, ()))
        while waiting:
            if (line := waiting.pop(0)) not in found:
                found[line] = None
                if name_in(line) == own and (it := parsed(line)):  # An extra may name other extras.
                    waiting += (item for name in it.extras for item in extras.get(name, ()))
        return [line for line in found if name_in(line) != own and not line.startswith("-")]


def for_tests(project: Project) -> Wanted:
    """What the project itself declares for its tests, or else for its developers."""
    extras, groups = extras_of(project), groups_of(project)
    wanted = Wanted(_runtime(project), list(filter(_RUNTIME_FILE.fullmatch, project.files)))
    for names, file in ((_FOR_TESTS, _TEST_FILE), (_FOR_DEVELOPERS, _DEV_FILE)):
        found = Task(
            [f"-r {it}" for it in project.files if file.fullmatch(it)],
            [name for name in names if name in extras],
            [name for name in names if name in groups],
        )
        wanted.add(found, project)
        if found != Task():
            break
    return wanted


def as_in_ci(project: Project) -> Wanted:
    """`for_tests`, and what tox, nox, Hatch and the CI jobs that run the tests install beside it."""
    wanted = for_tests(project)
    for task in suite_tasks(project):
        wanted.add(task, project)
    for job in project.jobs:
        if any(_RUNS_TESTS.search(step.script) for step in job.steps):
            for step in job.steps:
                for command in steps(step.script, step.cwd) if not step.left_out else ():
                    wanted.add(_installed_by(command, project), project)
    return wanted


def for_tools(project: Project, programs: Iterable[str]) -> list[str]:
    """Requirements for linters and the like: at the version that the project names, and with their plugins."""
    everything = Wanted(extras=list(extras_of(project)), groups=groups_of(project))
    everything.files = [file for file in project.files if re.fullmatch(r"[\w-]*requirements[\w/-]*\.txt", file)]
    for task in all_tasks(project).values():
        everything.add(task, project)
    for step in (step for job in project.jobs for step in job.steps if not step.left_out):
        everything.packages += [step.pin] * bool(step.pin)
        for command in steps(step.script, step.cwd):
            everything.add(_installed_by(command, project), project)
    lines = [line for line in everything.listed(project) if (it := parsed(line)) and not it.url]
    found = []
    for tool in ({"lint-imports": "import-linter"}.get(program, program) for program in programs):
        named = [line for line in lines if name_in(line) == tool] or [tool]
        found.append(_locked(project, tool) or next((line for line in named if "==" in line), named[0]))
        plugins = ("types-",) if tool == "mypy" else (f"{tool}-",) if tool in ("flake8", "pylint") else ()
        found += {name_in(line): line for line in lines if name_in(line).startswith(plugins)}.values()
    return found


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
    """Those of `setup.py` are known by name alone."""
    in_code = re.search(r"(?is)extras_require\W+(.*)", project.text("setup.py"))
    names = re.findall(r"""(\w+)["']?\]?\s*[:=]\s*[\[(\w]""", in_code[1]) if in_code else []
    in_cfg = ini_sections(project.text("setup.cfg")).get("options.extras_require", {})
    declared = project.table("pyproject.toml", "project", "optional-dependencies")
    return {
        **{name: [] for name in names if name in (*_FOR_TESTS, *_FOR_DEVELOPERS, "all")},
        **{name: list(filter(parsed, lines.splitlines())) for name, lines in in_cfg.items()},
        **{name: strings(lines) for name, lines in declared.items()},
    }


def groups_of(project: Project) -> list[str]:
    return list(_groups(project))


def group(project: Project, name: str, above: tuple[str, ...] = ()) -> Iterator[str]:
    items = _groups(project).get(name)
    for item in items if isinstance(items, list) and name not in above else ():
        if isinstance(item, dict):
            yield from group(project, str(item.get("include-group")), (*above, name))
        elif isinstance(item, str):
            yield item


def _groups(project: Project) -> dict[str, object]:
    older = project.table("pyproject.toml", "tool", "uv").get("dev-dependencies")
    pdm = project.table("pyproject.toml", "tool", "pdm", "dev-dependencies")
    return ({"dev": older} if older else {}) | pdm | project.table("pyproject.toml", "dependency-groups")


def _runtime(project: Project) -> list[str]:
    in_cfg = ini_sections(project.text("setup.cfg")).get("options", {}).get("install_requires", "")
    return [
        *strings(project.table("pyproject.toml", "project").get("dependencies")),
        *filter(parsed, in_cfg.splitlines()),
    ]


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
        return Task([], extras, [name for it in step.values("--group", "--with", "-G") for name in it.split(",")])
    return Task()
