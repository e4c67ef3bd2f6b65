"""What tox, nox and Hatch would install and run. Their files are read, and the tools are never started."""

import ast
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

from remit.projects.project import Project
from remit.projects.shell import Step
from remit.projects.tree import parse_ini, strings

_IS_SUITE = re.compile(r"(py|pypy|\d|unit|hatch-test).*|tests?|default|")
_CONDITION = re.compile(r"([\w{}.,!-]+):\s+(.*)")


@dataclass
class Task:
    """A tox or Hatch environment, or a nox session."""

    packages: list[str] = field(default_factory=list)
    """As pip takes them: requirements, and `-r FILE`."""
    extras: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)


def all_tasks(project: Project) -> dict[str, Task]:
    """Return the tasks by name. tox's base environment, which runs the suite, is named ""."""
    return _hatch(project) | _nox(project) | _tox_toml(project) | _tox_ini(project)


def suite_tasks(project: Project) -> list[Task]:
    return [task for name, task in all_tasks(project).items() if name in ("", "test", "tests", "hatch-test", "default")]


def task_commands(step: Step, project: Project) -> list[str] | None:
    if step.program not in ("tox", "nox"):
        return None
    named = [name for value in step.values("-e", "-s", "--session") for name in value.split(",")]
    listed = re.findall(r"[\w-]+", _tox_list(project))
    if factors := step.values("-f"):
        named += [name for name in listed if not set(factors).isdisjoint(name.split("-"))]
    elif step.program == "tox" and not named:
        named = listed
    tasks = all_tasks(project)
    linting = (tasks[name] for name in named if name in tasks and not _IS_SUITE.fullmatch(name))
    return [command for task in linting for command in task.commands]


def ini_sections(text: str) -> dict[str, dict[str, str]]:
    try:
        return parse_ini(text, strict=False)
    except ValueError:
        return {}


def _tox_list(project: Project) -> str:
    settings = ini_sections(project.text("tox.ini")).get("tox", {})
    listed = strings(project.table("pyproject.toml", "tool", "tox").get("env_list"))
    return " ".join([settings.get("envlist", ""), settings.get("env_list", ""), *listed])


def _tox_ini(project: Project) -> dict[str, Task]:
    def lines(values: dict[str, str], key: str, *, conditional: bool = True) -> Iterator[str]:
        for line in values.get(key, "").replace("\\\n", " ").splitlines():
            condition = _CONDITION.fullmatch(line := re.sub(r"\s+#.*", "", line.strip()))
            if condition is None or condition[1].startswith("!") or condition[1] in ("test", "tests"):
                yield _without_substitutions(condition[2] if condition else line)
            elif conditional and (name := re.match(r"[\w.-]+(?=\s*[<>=~])", condition[2])):
                yield name[0]  # Each factor asks for another version of it.

    return {
        section.partition(":")[2]: Task(
            packages=list(filter(None, lines(values, "deps"))),
            extras=re.findall(r"[\w.-]+", " ".join(lines(values, "extras"))),
            groups=re.findall(r"[\w.-]+", " ".join(lines(values, "dependency_groups"))),
            commands=[line for line in lines(values, "commands", conditional=False) if line[:1] not in ("", "-")],
        )
        for section, values in ini_sections(project.text("tox.ini")).items()
        if section.partition(":")[0] == "testenv"
    }


def _without_substitutions(line: str) -> str:
    line = re.sub(r"\{(toxinidir|tox_root)\}", ".", re.sub(r"\{env_?python\}", "python", line))
    return re.sub(r"\{posargs(?::([^{}]*))?\}", lambda found: found[1] or "", line).strip()


def _tox_toml(project: Project) -> dict[str, Task]:
    settings = project.table("tox.toml") or project.table("pyproject.toml", "tool", "tox")
    named = settings.get("env")
    tables = {"": settings.get("env_run_base"), **(named if isinstance(named, dict) else {})}
    return {
        name: Task(
            strings(table.get("deps")),
            strings(table.get("extras")),
            strings(table.get("dependency_groups")),
            [shlex.join(strings(command)) for command in commands] if isinstance(commands, list) else [],
        )
        for name, table in tables.items()
        if isinstance(table, dict)
        for commands in [table.get("commands")]
    }


def _hatch(project: Project) -> dict[str, Task]:
    tables = project.table("pyproject.toml", "tool", "hatch", "envs") | project.table("hatch.toml", "envs")
    return {
        name: Task(
            strings(table.get("dependencies")) + strings(table.get("extra-dependencies")),
            strings(table.get("features")),
            strings(table.get("dependency-groups")),
        )
        for name, table in tables.items()
        if isinstance(table, dict)
    }


def _nox(project: Project) -> dict[str, Task]:
    """Read nox's sessions, taking only the calls whose arguments are all literals."""
    try:
        module = ast.parse(project.text("noxfile.py"))
    except (SyntaxError, ValueError, RecursionError):
        return {}
    tasks = {}
    for session in (node for node in module.body if isinstance(node, ast.FunctionDef) and node.decorator_list):
        task = tasks[session.name] = Task()
        for call in (node for node in ast.walk(session) if isinstance(node, ast.Call)):
            arguments = [argument for argument in call.args if "posargs" not in ast.unparse(argument)]
            words = [node.value for node in arguments if isinstance(node, ast.Constant) and isinstance(node.value, str)]
            if len(words) == len(arguments) and ast.unparse(call.func) == "session.run":
                task.commands.append(shlex.join(words))
            elif len(words) == len(arguments) and ast.unparse(call.func) == "session.install":
                task.packages += pip_arguments(words)
    return tasks


def pip_arguments(words: list[str] | tuple[str, ...]) -> list[str]:
    """Return the arguments of `pip install`, with each option joined to its value."""
    valued = "r|c|e|i|f|t|-requirement|-constraint|-editable|-group|-(?:extra-)?index-url|-(?:only|no)-binary|-python"
    return re.sub(rf"(?m)^(-(?:{valued}))\n", r"\1 ", "\n".join(words)).splitlines()
