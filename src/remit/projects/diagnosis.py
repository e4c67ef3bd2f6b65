"""Explains failures whose cause is not a failing test."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from remit.domain.check import Check
from remit.domain.proof import Cell
from remit.projects.commands import reachable_steps
from remit.projects.definition import program_words
from remit.projects.ecosystems import ECOSYSTEMS, is_manifest
from remit.projects.hints import hint, is_offline
from remit.projects.naming import is_named_as_check
from remit.projects.project import Project
from remit.projects.runners.report import runners_of
from remit.projects.shell import Step, steps
from remit.projects.tree import Tree, has_path, join, name_of
from remit.projects.version_managers import VERSION_ERRORS
from remit.sandbox.output import without_escapes


@dataclass(frozen=True)
class Diagnosis:
    kind: Literal["environment", "not_yet"]
    message: str
    fix: str = ""


_TAIL = 20_000
_NOT_FOUND = re.compile(
    r"""
      ^\S*sh: (?:\ line)?(?:\ \d+:)?\ (?:exec:\ )?(\S+):\ (?:command\ )?not\ found
    | ^\S+:\ (?:line\ )?\d+:\ (?:exec:\ )?(\S+):\ (?:(?:command\ )?not\ found|No\ such\ file)
    | ^g?make(?:\[\d+\])?:\ (\S+):\ (?:No\ such\ file|Command\ not\ found)
    | ^(?:\S*/)?env:\ \W?([\w.-]+)\W?:\ No\ such\ file
    | ^\S*python[\d.]*:\ No\ module\ named\ (?P<module>[\w.]+)$
    | ^pyenv:\ (\S+):\ command\ not\ found
    | ^error:\ (?:no\ such\ command:|Failed\ to\ spawn:)\ `(\S+)`
    """,
    re.VERBOSE | re.MULTILINE,
)
_TESTS_RAN = re.compile(r"(?m)\b\d+ (passed|failed|passing|failing)\b|^(Ran|[#ℹ] tests) [1-9]|^--- FAIL")
_INSTALL_HINTS = {names: fix for ecosystem in ECOSYSTEMS for names, fix in ecosystem.install_hints.items()}
_ERRORS = VERSION_ERRORS | dict(error for ecosystem in ECOSYSTEMS for error in ecosystem.environment_errors.items())
_PREFIX = re.compile("|".join(ecosystem.output_prefix for ecosystem in ECOSYSTEMS), re.MULTILINE)
_LOCATION = re.compile(r"""([^\s"'`(<>\[\]:]+)(?::\[?\d|\(\d+,|", line \d| on line \d)""")
_NOTHING_TO_RUN = re.compile(
    r"""^(?:=+\ )?no\ tests\ ran\ in | ^Ran\ 0\ tests | ^No\ tests\ found
    | ^(?:Error:\ )?No\ test\ files\ found
    | ^no\ packages\ to\ test | matched\ no\ packages | ^error:\ no\ test\ target\ named
    | ^ImportError:\ Start\ directory\ is\ not\ importable""",
    re.VERBOSE | re.MULTILINE,
)
_NO_SUCH_GOAL = re.compile(
    r"""No\ rule\ to\ make\ target\ [`'](\S+)'\.\ | Missing\ script:\ "?([\w:.-]+)
    | (?:Command|Script\ not\ found)\ "([\w:.-]+)"
    | Couldn't\ find\ a\ script\ named\ "([\w:.-]+)""",
    re.VERBOSE,
)
_LOW_COVERAGE = (
    r"Coverage for \w+ \([\d.]+%\) does not meet",  # c8, nyc, Vitest
    r"Uncovered \w+ \(\d+\) exceed",  # Vitest
    r"Jest: .{0,300}(threshold .{0,60}not met|does not meet .{0,300}threshold|uncovered count|Uncovered count)",
    r"Required test coverage of [\d.]+% not reached|Coverage failure: total of",  # pytest-cov, coverage.py
    r"# ERROR: incomplete \w+ coverage|ERROR: incomplete coverage",  # tap
    r"% \w+ coverage does not meet threshold",  # node:test
    r"is below the expected minimum coverage",  # SimpleCov
    r"Coverage checks have not been met|Rule violated for .{0,300}covered",  # JaCoCo
)
_ABSENT = r"No such file|not found|[Cc]an(?:no|')t (?:open|find)|Could not find|does not exist|No module named"


def diagnose(check: Check, cell: Cell, project: Project) -> Diagnosis | None:
    """Explain a failure on the target, unless its cause is a failing test or the project's own files."""
    if not cell.exit_code:
        return None
    output = without_escapes(f"{cell.build_error}\n{cell.output}"[-_TAIL:])
    found = list(steps(check.command, join(check.cwd)))
    if tool := _missing_tool(cell.exit_code, output, found):
        return Diagnosis("environment", f"the check `{check}` needs {tool}, which was not found", _fix_for_tool(tool))
    if missing := next(_missing_from_tree(check, found, output, project.tree), None):
        return Diagnosis("not_yet", f"the check `{check}` cannot run yet: {missing}")
    if cell.results and cell.results.passed:
        return None
    if "[The sandbox reached its limit" in output:
        return Diagnosis("environment", f"the check `{check}` meets a limit on the target", "Raise it in config.toml.")
    here = project.at(join(check.cwd))
    if name := next(filter(None, (ecosystem.missing_dependency(output, here) for ecosystem in ECOSYSTEMS)), None):
        lead = f"the check `{check}` needs {name}, which the project depends on and its environment lacks"
        return Diagnosis("environment", lead, "Install the project's dependencies again.")
    never_started = cell.results is None and runners_of(check, project.tree) and not _names_own_file(output, here)
    if _known_fix(output) or never_started:
        return Diagnosis("environment", f"the check `{check}` cannot start on the target", fix_for(output))
    return None


def has_started(check: Check, cell: Cell, project: Project) -> bool:
    """Whether the check did some work, and did not fail because something is missing."""
    if cell.passed:
        return not re.fullmatch(r"g?make: (Nothing to be done for .*|\S+ is up to date\.)", cell.output.strip())
    if cell.results and cell.results.passed:
        return True
    is_own = cell.failed or _names_own_file(f"{check.command}\n{cell.output}", project.at(join(check.cwd)))
    return bool(is_own) and not re.search(f"{_ABSENT}|(?i:missing|not installed)", cell.output)


def fix_for(output: str, *, had_network: bool = False) -> str:
    """Return advice for a failed install or a runner that did not start, if the output allows any."""
    if had_network and is_offline(output):
        return "It could not reach a host: check this machine's network, proxy and index settings."
    missing = _NOT_FOUND.search(output)
    tool = name_of(next(filter(None, missing.groups()))) if missing else None
    return _known_fix(output) or (_fix_for_tool(tool) if tool else hint(output) or "")


def blames_source(output: str, command: str, project: Project) -> bool:
    """Whether an install or a build failed at a line of the project's own code, which a change could fix."""
    reached = reachable_steps(Check(command=command), project.tree)
    scripts = {step.path(word) for step in reached for word in program_words(step)}
    places = (path for word in _LOCATION.findall(_PREFIX.sub("", output[-_TAIL:])) if (path := _tracked(word, project)))
    return not _known_fix(output) and any(not is_manifest(path) and path not in scripts for path in places)


def misses_coverage(output: str) -> bool:
    """Whether the output says that a coverage threshold was not met."""
    return any(re.search(pattern, output) for pattern in _LOW_COVERAGE)


def _known_fix(output: str) -> str | None:
    return next((fix for pattern, fix in _ERRORS.items() if re.search(pattern, output)), None)


def _fix_for_tool(tool: str) -> str:
    fixes = (fix for names, fix in _INSTALL_HINTS.items() if tool in names.split())
    return next(fixes, "Install it").format(tool) + "."


def _names_own_file(output: str, project: Project) -> bool:
    words = set(re.findall(r"[\w./@+-]+", _PREFIX.sub("", output)))
    return any(_tracked(word.rstrip("."), project) for word in words)


def _tracked(word: str, project: Project) -> str | None:
    """Return the tracked file that a path in a tool's output refers to, wherever the tree was mounted."""
    if re.search(r"(^|/)(site-packages|node_modules|registry)/", word):
        return None
    parts = word.split("/")
    ends = ("/".join(parts[index:]) for index in range(len(parts) if word.startswith(("/", "..", "file")) else 1))
    paths = (path for end in ends for path in (join(project.folder, end), join(end or ".")))
    return next((path for path in paths if path in project.tree.paths), None)


def _missing_tool(exit_code: int, output: str, found: list[Step]) -> str | None:
    if _TESTS_RAN.search(output) and exit_code != 127 and "] Error 127" not in output:
        return None  # A test reported it, so the runner itself is there.
    for match in _NOT_FOUND.finditer(output):
        name = next(filter(None, match.groups()))
        is_module = match["module"] is not None
        is_known = any(name in names.split() for names in _INSTALL_HINTS)
        is_installed = re.search(r"^/|(^|/)(\.?venv|node_modules)/", name)
        if is_installed or is_known or not (is_module or "/" in name or name.endswith(".sh")):
            return name_of(name) if "node_modules" in name else name
    if exit_code == 127 and found and not re.search(_ABSENT, output):
        return found[0].words[0]
    return None


def _missing_from_tree(check: Check, found: list[Step], output: str, tree: Tree) -> Iterator[str]:
    complaints = [line for line in output.splitlines() if re.search(_ABSENT, line)]
    for step in found:
        if step.cwd != "." and not step.cwd.startswith(("/", "..")) and not has_path(tree, step.cwd):
            yield f"there is no folder {step.cwd}"
        manifests = next((ecosystem.markers for ecosystem in ECOSYSTEMS if step.program in ecosystem.needs_marker), ())
        if manifests and not any(name_of(path) in manifests for path in tree.paths):
            yield f"there is no {manifests[-1]}"
        for word in (word.partition("::")[0] for word in step.words):
            # Beside a check that exists, a missing file is more likely the product.
            if (len(found) == 1 or is_named_as_check(word)) and _is_missing_path(word, step, complaints, tree):
                yield f"there is no {word}"
    for match in _NO_SUCH_GOAL.finditer(output):
        if (goal := next(filter(None, match.groups()))) in (word for step in found for word in step.words):
            yield f"there is no target or script named {goal}"
    for match in _NOT_FOUND.finditer(output):
        script = next(filter(None, match.groups()))
        if is_named_as_check(script) and not has_path(tree, join(check.cwd, script)):
            yield f"there is no {script}"
    if _NOTHING_TO_RUN.search(output) and not _TESTS_RAN.search(output):
        yield "it finds no tests"


def _is_missing_path(word: str, step: Step, complaints: list[str], tree: Tree) -> bool:
    """Whether the word names a file or module that is not in the tree, and that the output reports as missing."""
    if not re.fullmatch(r"[\w.][\w./ -]*", word):
        return False
    is_module = step.program == "python" and "-m" in step.words
    paths = [word, word.replace(".", "/"), f"{word.replace('.', '/')}.py"] if is_module else [word]
    if word == step.words[0] and "/" not in word:
        return False
    name = re.escape(word.removeprefix("./").rstrip("/"))
    missed = any(re.search(rf"(?<![\w-]){name}(?![\w.-])", line) for line in complaints)
    looks_like_file = "." in word or "/" in word or word in step.values("-m", "unittest", "pytest")
    return missed and looks_like_file and not any(has_path(tree, step.path(path)) for path in paths)
