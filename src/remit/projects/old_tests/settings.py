"""Where runners and linters keep their settings, and the files that those settings bring in."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatchcase

from remit.projects.definition import resolve
from remit.projects.ecosystems import ECOSYSTEMS
from remit.projects.naming import is_in_source
from remit.projects.runners.table import RUNNERS
from remit.projects.splice import Settings
from remit.projects.tree import Tree, join, name_of, parent, read_table, read_text

# These count for every check, because a script can start a runner in ways that cannot be followed.
_RUNNERS = (*(runner.settings for runner in RUNNERS), Settings("playwright.config.* cypress.config.* karma.conf.*"))
# These count only for a check that runs the program.
_CHECKERS = {program: checker for ecosystem in ECOSYSTEMS for program, checker in ecosystem.checkers.items()}

_NODE_SETTINGS = re.compile(r"(jest|vitest|vite|ava)\.[\w.]*config\.\w+|\.mocharc.*|package\.json")
_PYTEST_SETTINGS = re.compile(r"conftest\.py|\.?pytest\.(ini|toml)|pyproject\.toml|setup\.cfg|tox\.ini")
_SETUP_KEY = re.compile(
    r"""\b(?:setupFiles\w*|global(?:Setup|Teardown)|test(?:Environment|Runner|Sequencer|ResultsProcessor)
    |environment|runner|reporters?|preset|resolver|snapshot(?:Serializers|Resolver)|transform|require|file|extends)
    ["']?\s*[:=]\s*(\[[^\]]{0,2000}|\{[^}]{0,2000}|(?:\s*-\ .*\n)+|[\w.]+\([^)\n]*|[^,\n]*)""",
    re.VERBOSE,
)
_IMPORT = re.compile(r"""(?:require\(|from |import )["'](\.[^"']*)["']""")
_PLUGINS = re.compile(r"pytest_plugins\s*=\s*([\[(][^\])]*|.*)|\s-p[ =]?([\w.]+)")
_PYTHON_FILES = re.compile(r"python_files\s*=\s*(\[[^\]]*|.*(?:\n[ \t]+.*)*)")


def settings_for(programs: Collection[str]) -> list[Settings]:
    return [*_RUNNERS, *(checker for program, checker in _CHECKERS.items() if program in programs)]


def is_settings_file(path: str, settings: Iterable[Settings]) -> bool:
    parts, globs = path.split("/"), (glob for tool in settings for glob in tool.files.split())
    return any(fnmatchcase("/".join(parts[-1 - glob.count("/") :]), glob) for glob in globs)


def setup_files(tree: Tree, named: Collection[str]) -> set[str]:
    """Return the setup files and plugins that the tree's runner settings name."""
    found = {
        join(folder, f"{module.replace('.', '/')}.py")
        for folder, text in _pytest_settings(tree)
        for listed, option in _PLUGINS.findall(text)
        for module in re.findall(r"[\w.]+", listed or option)
    }
    waiting = [p for p in tree.paths if _NODE_SETTINGS.fullmatch(name_of(p)) and "node_modules/" not in p]
    waiting += [path for path in named if re.search(r"(config|rc)[\w.-]*\.(js|cjs|mjs|ts|json|ya?ml)$", path)]
    while waiting:
        fresh = set(_named_by(tree, waiting.pop())) - found
        found |= fresh
        waiting += fresh
    return found


def _named_by(tree: Tree, path: str) -> Iterator[str]:
    text = read_text(tree, path)
    if name_of(path) == "package.json":  # its `exports` have a `require` too
        text = json.dumps([read_table(tree, path, key) for key in ("jest", "mocha", "ava")], indent=0)
    for value in _SETUP_KEY.findall(text):
        for word in re.findall(r"[\w.@/-]+", value.replace("<rootDir>", ".")):
            yield from resolve(tree, join(parent(path), word)) if re.search(r"[./]\w", word) else ()
    for word in _IMPORT.findall(text):  # a shared base, unless it is the product that is imported
        tried = resolve(tree, join(parent(path), word))
        is_shared = re.search(r"(?i)config|base|shared|common|preset|setup|test|jest", name_of(word))
        yield from tried if tried and is_shared and not is_in_source(tried[-1]) else ()


def collected(tree: Tree) -> list[str]:
    """Return globs for the modules that pytest's `python_files` setting collects."""
    return [
        join(folder, "**", pattern)
        for folder, text in _pytest_settings(tree)
        for patterns in _PYTHON_FILES.findall(text)
        for pattern in re.findall(r"[\w*/-]+\.py", patterns)
        if pattern not in ("*.py", "__init__.py")  # tests in among the source cannot be put back
    ]


def _pytest_settings(tree: Tree) -> Iterator[tuple[str, str]]:
    for path in tree.paths:
        if _PYTEST_SETTINGS.fullmatch(name_of(path)):
            yield parent(path), read_text(tree, path)
