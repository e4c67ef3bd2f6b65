"""Follows a check's command to every file that decides what the check does."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from remit.domain.check import Check
from remit.domain.scope import covers
from remit.projects.makefile import Makefile
from remit.projects.naming import is_in_source, is_named_as_check
from remit.projects.shell import ROOT, Step, steps
from remit.projects.tree import Tree, join, name_of, npm_scripts, parent, read_table, read_text, strings, within

_SHELLS = frozenset({"sh", "bash", "dash", "zsh", ".", "source"})
_INTERPRETERS = frozenset({"python", "node", "tsx", "ts-node", "ruby", "perl", "php", "lua", "Rscript"})
# These take a script too, but the walk does not follow it.
_TAKES_SCRIPT = re.compile(r"bun|deno|dart|elixir|expect|fish|groovy|julia|ksh|pwsh|tclsh|luajit|(lua|php|ruby)[\d.]+")
_RUNNERS = frozenset({"pytest", "unittest", "jest", "vitest", "mocha", "ava", "tap", "tape", "bats"})
_WRAPPERS = frozenset({"c8", "nyc", "dotenv", "xargs", "flock", "valgrind"})
_TASK_FILES = {
    "just": ("justfile", "Justfile", ".justfile"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "tox": ("tox.ini",),
    "nox": ("noxfile.py",),
    "rake": ("Rakefile",),
}
_CONFIG_OPTIONS = ("--config", "--config-file", "--rcfile", "--configuration")
_PRELOAD_OPTIONS = ("-r", "--require", "--import", "--loader", "--file", "--test-reporter", "--reporter")
_FILTER_OPTIONS = ("--cov", "--ignore", "--rootdir", "--root", "--dir", "-k", "-m", "-t", "-R")
# With these, a runner is pointed at source files instead of tests.
_SOURCE_OPERANDS = frozenset({"--doctest-modules", "--findRelatedTests", "related"})
_SUFFIXES = ("", ".js", ".cjs", ".mjs", ".ts", ".mts", ".json", "/index.js", "/index.ts")

_STARTS_A_RUNNER = re.compile(r"\b(pytest|unittest|node:test|jest|vitest|mocha|(npm|go|cargo|make) test)\b")
_PRODUCT_LIKE = re.compile(r"(.*/)?(app|main|__main__|cli|index|server)\.(py|[cm]?[jt]s|rb|php|go)")
_EXPECTATION = re.compile(r"(?i)expected|golden")
_STRING = re.compile(r"""["']([\w./@<>-]{1,200})["']|(?:import|from) ([\w.]{1,200})""")
_MAX_STEPS = 10_000


@dataclass
class Definition:
    files: set[str] = field(default_factory=set)
    """Scripts and settings files. Some do not exist, but adding one would change the check."""
    globs: set[str] = field(default_factory=set)
    makefiles: dict[str, list[tuple[Makefile, list[str]]]] = field(default_factory=lambda: defaultdict(list))
    """For each make file, the calls that read it, with their goals."""
    scripts: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """For each package.json or composer.json, the scripts that run."""
    in_workspace: bool = False
    """A script runs in every package that there is."""
    reached: list[Step] = field(default_factory=list)
    folders: set[str] = field(default_factory=lambda: {"."})
    """Where programs start, and so where Python looks for modules first."""

    @property
    def programs(self) -> list[Step]:
        """Each step once: `reached` has `python -m pytest` both as it is written and as `pytest`."""
        return [step for step in self.reached if step.as_module() is step]

    def includes(self, path: str) -> bool:
        return path in self.files or (not is_in_source(path) and covers(self.globs, path))


def define(checks: Iterable[Check], tree: Tree) -> Definition:
    walk = _Walk(tree)
    waiting = deque(step for check in checks for step in steps(check.command, join(check.cwd)))
    seen: set[Step] = set()
    while waiting and len(seen) < _MAX_STEPS:
        if (step := waiting.popleft()) not in seen:
            seen.add(step)
            waiting += walk.follow(step)
    return walk.found


def resolve(tree: Tree, path: str) -> list[str]:
    """Return the files that Node would try for this path, up to the one that exists."""
    tried = [path + suffix for suffix in _SUFFIXES]
    found = next((index for index, candidate in enumerate(tried) if candidate in tree.paths), -1)
    return tried[: found + 1]


def _modules(step: Step, dotted: str) -> list[str]:
    """Return the files that may hold a dotted name, which can end in a class and a method."""
    parts = dotted.split(".")
    return [step.path("/".join(parts[:end]) + ".py") for end in range(1, len(parts) + 1)]


class _Walk:
    """Each method notes the files that a step reads, and gives the steps that it runs in turn."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.found = Definition()

    def follow(self, step: Step) -> Iterator[Step]:
        self.found.reached.append(step)
        self.found.folders.add(step.cwd)
        self.found.files.update(map(step.path, step.values(*_CONFIG_OPTIONS)))
        if "/" in step.words[0] and not re.search(r"^/(?!<)|node_modules/|venv/", step.words[0]):
            yield from self._script(step.path(step.words[0]), step)
        if (module := step.as_module()) is not step:
            yield from self._module(module)
            return
        table: list[tuple[Iterable[str], Callable[[Step], Iterable[Step]]]] = [
            (_SHELLS, self._shell),
            (_INTERPRETERS, self._interpreter),
            (_RUNNERS, self._runner),
            (_WRAPPERS, self._wrapper),
            (("make", "gmake"), self._make),
            (("npm", "pnpm", "yarn", "bun"), self._package_manager),
            (("composer",), self._composer),
            (("run-s", "run-p", "npm-run-all", "concurrently", "turbo", "lerna", "nx"), self._script_runner),
            (("diff", "cmp"), self._comparison),
            (("go", "coverage", "deno"), self._subcommand),
            (_TASK_FILES, self._task_runner),
        ]
        for programs, follow in table:
            if step.program in programs:
                yield from follow(step)

    def _script(self, path: str, step: Step, *, is_shell: bool = False) -> Iterator[Step]:
        text = read_text(self.tree, path)
        if self._is_under_test(path, step, text):
            return
        self.found.files.add(path)
        if is_shell or path.endswith(".sh") or re.match(r"#!.*sh\b", text):
            yield from steps(_with_arguments(text, step), step.cwd, parent(path))
        else:
            self.found.folders.add(parent(path))
            yield from self._helpers(path, text, step)

    def _is_under_test(self, path: str, step: Step, text: str) -> bool:
        """Whether the script is the code under test, as greet.py is in `python greet.py | grep -q hello`."""
        if is_named_as_check(path) or _STARTS_A_RUNNER.search(text):
            return False
        if path not in self.tree.paths:  # the ticket is to write it, unless it is an optional include
            return step.words[0] not in (".", "source")
        return step.inspected or is_in_source(path) or _PRODUCT_LIKE.fullmatch(path) is not None

    def _helpers(self, path: str, text: str, step: Step) -> Iterator[Step]:
        """Yield the test helpers that a script imports. Only their names tell them from the code under test."""
        for string, module in _STRING.findall(text):
            name = string or f"{module.replace('.', '/')}.py"
            for helper in (*resolve(self.tree, join(parent(path), name)), *resolve(self.tree, step.path(name))):
                is_helper = is_named_as_check(name_of(helper)) or _EXPECTATION.search(helper)
                if is_helper and not is_in_source(helper):
                    yield Step((f"{ROOT}/{helper}",), step.cwd)

    def _shell(self, step: Step) -> Iterator[Step]:
        operands = step.operands("-o", "-eo", "-euo", "-euxo")
        if operands and any(re.fullmatch(r"-[a-z]*c", word) for word in step.words[: step.words.index(operands[0])]):
            yield from steps(operands[0], step.cwd, inspected=step.inspected)
        elif operands:
            yield from self._script(step.path(operands[0]), step, is_shell=True)

    def _interpreter(self, step: Step) -> Iterator[Step]:
        if "--test" in step.words:
            yield from self._runner(step)
            return
        self._preloads(step)
        for word in step.operands("-W", "-X", *_PRELOAD_OPTIONS)[:1]:
            if {"-c", "-e", "-p", "--eval"}.isdisjoint(step.words[: step.words.index(word)]):
                tried = resolve(self.tree, step.path(word)) if step.program != "python" else []
                self.found.files.update(tried[:-1])
                yield from self._script(tried[-1] if tried else step.path(word), step)
                if "node_modules/" in word:
                    arguments = step.words[step.words.index(word) + 1 :]
                    yield Step((name_of(word).removesuffix(".js"), *arguments), step.cwd)

    def _module(self, step: Step) -> Iterator[Step]:
        yield step
        stem = step.path(step.words[0].replace(".", "/"))
        if is_named_as_check(step.words[0]) or step.words[0].startswith(("scripts.", "tools.")):
            self.found.files.add(f"{stem}/__init__.py")
            for path in (f"{stem}.py", f"{stem}/__main__.py"):
                yield from self._script(path, step)

    def _runner(self, step: Step) -> Iterable[Step]:
        self._preloads(step)
        self.found.files.update(map(step.path, step.values("-c")))
        self.found.files.update(path for plugin in step.values("-p") for path in _modules(step, plugin))
        if step.program == "unittest":
            self.found.globs.update(f"**/{pattern}" for pattern in step.values("-p", "--pattern"))
        if not _SOURCE_OPERANDS.isdisjoint(step.words):
            return ()
        for word in step.operands(*_FILTER_OPTIONS, *_PRELOAD_OPTIONS):
            path = step.path(word.partition("::")[0])
            self.found.files.update([path, *(_modules(step, word) if step.program == "unittest" else ())])
            # Python's runners pick tests from a folder by name. These others run all that is in it.
            if step.program not in ("pytest", "unittest", "jest", "vitest") and path not in (".", "src", "lib"):
                self.found.globs.add(path)
        return ()

    def _preloads(self, step: Step) -> None:
        for word in step.values(*_PRELOAD_OPTIONS):
            self.found.files.update(resolve(self.tree, step.path(word)))

    def _wrapper(self, step: Step) -> Iterator[Step]:
        known = _SHELLS | _INTERPRETERS | _RUNNERS | {"npm", "make"}
        inner = (index for index, word in enumerate(step.words) if index and (word in known or word.startswith("./")))
        yield from (Step(step.words[index:], step.cwd, step.inspected) for index in inner)

    def _make(self, step: Step) -> Iterator[Step]:
        folders = step.values("-C", "--directory") + [w[2:] for w in step.words if re.match("-C.", w)]
        cwd = step.path(join(*folders)) if folders else step.cwd
        named = [join(cwd, name) for name in step.values("-f", "--file", "--makefile")]
        makefile = Makefile(self.tree, cwd, named)
        operands = step.operands("-C", "-f", "--directory", "--file")
        goals = [w for w in operands if "=" not in w and not w.isdigit()] or makefile.default_goals()
        for path in makefile.files:
            self.found.makefiles[path].append((makefile, goals))
        # A file named after a target makes it "up to date", and its recipe never runs.
        targets = (name for rule in makefile.reach(goals)[1] for name in makefile.targets_of(rule))
        paths = (join(cwd, name) for name in targets)
        self.found.files.update(path for path in paths if path not in self.tree.paths)
        for command in makefile.commands(goals):
            yield from steps(command, cwd)

    def _package_manager(self, step: Step) -> Iterator[Step]:
        folder_options = ("--prefix", "-C", "--dir", "--cwd")
        member_options = ("-w", "--workspace", "--filter", "-F", "workspace")
        cwd = step.path(join(".", *step.values(*folder_options)))
        skipped = ("run", "run-script", "workspace", "workspaces", "foreach")
        words = [word for word in step.operands(*folder_options, *member_options) if word not in skipped]
        if not words:
            return
        recursive = {"-r", "--recursive", "-ws", "--workspaces", "workspaces"}
        everywhere = step.values(*member_options) or recursive.intersection(step.words)
        for folder in self._packages(cwd) if everywhere else [cwd]:
            yield from self._npm_script(folder, "test" if words[0] == "t" else words[0], words[1:])
        if step.program != "npm" and words[0] not in npm_scripts(self.tree, cwd):  # `yarn jest`
            yield Step(step.words[step.words.index(words[0]) :], cwd)

    def _composer(self, step: Step) -> Iterator[Step]:
        manifest = step.path("composer.json")
        for name in [word for word in step.operands() if word not in ("run", "run-script")][:1]:
            self.found.scripts[manifest].add(name)
            script = read_table(self.tree, manifest, "scripts").get(name)
            for line in strings(script if isinstance(script, list) else [script]):
                # `@php` and `@composer` are those programs, and any other `@name` is a script.
                yield from steps(re.sub(r"^@", "composer ", re.sub(r"^@(?=(php|composer) )", "", line)), step.cwd)

    def _script_runner(self, step: Step) -> Iterator[Step]:
        everywhere = step.program in ("turbo", "lerna", "nx")
        self.found.files.update([step.path(f"{step.program}.json")] if everywhere else [])
        for word in step.operands():
            yield from steps(word, step.cwd) if " " in word else ()
            pattern = re.escape(word.removeprefix("npm:")).replace(r"\*", ".*")
            for folder in self._packages(step.cwd) if everywhere else [step.cwd]:
                for name in filter(re.compile(pattern).fullmatch, npm_scripts(self.tree, folder)):
                    yield from self._npm_script(folder, name, [])

    def _packages(self, top: str) -> list[str]:
        self.found.in_workspace = True
        return [parent(path) for path in self.tree.paths if name_of(path) == "package.json" and within(top, path)]

    def _npm_script(self, folder: str, name: str, arguments: list[str]) -> Iterator[Step]:
        scripts = npm_scripts(self.tree, folder)
        for each, extra in ((f"pre{name}", []), (name, arguments), (f"post{name}", [])):
            self.found.scripts[join(folder, "package.json")].add(each)
            if each in scripts:
                yield from steps(" ".join([scripts[each], *extra]), folder)

    def _comparison(self, step: Step) -> Iterable[Step]:
        self.found.files.update(step.path(word) for word in step.operands() if _EXPECTATION.search(word))
        return ()

    def _subcommand(self, step: Step) -> Iterator[Step]:
        """`go run ./tools/check.go`, `coverage run check.py`."""
        match step.operands():
            case ["run", script, *_] if step.program == "coverage" or is_named_as_check(script):
                self.found.globs.add(step.path(script))
                yield from self._script(step.path(script), step)

    def _task_runner(self, step: Step) -> Iterator[Step]:
        """Read a task file's lines as shell commands, which most of them resemble."""
        for name in _TASK_FILES[step.program]:
            self.found.files.add(step.path(name))
            commands = re.sub(r"(?m)^\s*(?:[-@]|commands\w* *=)? *", "", read_text(self.tree, step.path(name)))
            yield from steps(commands, step.cwd)


def _with_arguments(script: str, step: Step) -> str:
    """Fill in `"$@"`, since a wrapper that ends in `exec "$@"` runs whatever it is given."""
    given = step.arguments[1:] if step.program in _SHELLS else step.arguments
    return script.replace('"$@"', " ".join(given[:20]))


def program_words(step: Step) -> tuple[str, ...]:
    """Return the words that name what a step runs, as opposed to the files that it works on."""
    takes_script = step.program in _SHELLS | _INTERPRETERS or _TAKES_SCRIPT.fullmatch(step.program)
    return step.words[: 2 if takes_script else 1]
