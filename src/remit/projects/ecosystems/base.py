"""The base class of ecosystems. Every member has a default, so an ecosystem defines only what applies."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from remit.domain.check import Check
from remit.projects.manifests import DependencyReader
from remit.projects.project import Project
from remit.projects.shell import Step
from remit.projects.splice import Settings, Splicer
from remit.projects.tree import Tree
from remit.sandbox.access import Access
from remit.sandbox.layout import Layout


@dataclass(frozen=True)
class Installation:
    """How one project gets its dependencies. Commands run in its folder."""

    tools: Sequence[str] = ()
    """Run with network, even if the user installs the dependencies. They provide what `build` and the checks need."""
    install: Sequence[str] = ()
    """Run with network, once for each set of manifests."""
    warm: Sequence[str] = ()
    """Run offline after the install, to fill build caches. They may fail."""
    build: Sequence[str] = ()
    """Run offline, for each tree."""
    rebuild: Sequence[str] = ()
    """Run instead of `build` if the tree's manifests differ from the installed ones in more than dependencies."""
    generates: str = "(?!)"
    """A pattern for files. If the install leaves one in the tree, and there is no `build`, each tree is rebuilt."""
    keeps: Sequence[str] = ()
    """Names of the files and folders that are remembered. Whatever else an install writes came from the source."""
    optional: bool = False
    """The checks may run without it."""
    versions: Sequence[str] = ()
    """Commands that print the versions on which the result depends. They run on the host, outside the checkout."""


@dataclass(frozen=True)
class Checker(Settings):
    """A linter, type checker, formatter or compiler, and where it keeps its settings."""

    when: str = ""
    """A pattern that its arguments must match, if it also does other things."""


@dataclass(frozen=True)
class Language:
    """A programming language and its language server."""

    key: str
    """Its name under `[lsp]` in the settings."""
    name: str
    suffixes: Mapping[str, str]
    """The protocol's language id for each file suffix."""
    manifests: str
    """A pattern for the names of files that the server reads only when it starts."""
    script: str
    install: str
    options: Mapping[str, object] = field(default_factory=dict)
    """Sent at the start, and whenever the server asks for its settings."""
    keywords: Sequence[str] = ()
    bundled: Callable[[], Sequence[str]] = tuple
    """Returns the command of a server that is installed with Remit, if there is one."""


class Ecosystem:
    markers: tuple[str, ...] = ()
    """Any of these files marks a project's folder."""
    manifests: Mapping[str, DependencyReader] = {}
    """How to read each manifest. A key is the ends of paths, in lower case and with any `*`, separated by spaces."""
    install_inputs: tuple[str, ...] = ()
    """Globs for files that affect an install and need no grant to change, such as a version file."""
    programs: frozenset[str] = frozenset()
    """A check that runs one of these needs the project installed."""
    toolchain: tuple[str, ...] = ()
    """The programs that a machine must have for it."""
    needs_marker: tuple[str, ...] = ()
    """Programs that cannot run without a marker file, which a ticket may be about to write."""
    ignore_patterns: tuple[str, ...] = ()
    """Git ignore patterns for the files that its tools leave in any tree."""
    outputs: tuple[str, ...] = ()
    """The folders that its tools build into, beside a marker."""
    downloads: tuple[str, ...] = ()
    """Folders of the cache that only an install needs."""
    checkers: Mapping[str, Checker] = {}
    hooks: Mapping[str, str] = {}
    """The command behind a pre-commit hook's id, or behind a GitHub action's name, whose inputs fill any `{names}`."""
    installers = r"(?!)"
    """A pattern for the commands with which CI installs."""
    install_hints: Mapping[str, str] = {}
    """How to install a missing program. A key is program names, separated by spaces."""
    environment_errors: Mapping[str, str] = {}
    """Patterns for errors that the environment causes, each with the fix."""
    source_tests: Mapping[str, str] = {}
    """By a file's suffix, a pattern for tests that live inside the source."""
    tests_by_content: Mapping[str, str] = {}
    """A file whose name matches a key is a test, or defines a check, if its content matches the value."""
    build_lists: tuple[str, ...] = ()
    """Files that list both the product's sources and the tests."""
    output_prefix = "(?!)"
    """A pattern for text that its tools print directly in front of a path."""
    etc: tuple[str, ...] = ()
    """Globs for the files under /etc that its toolchain reads. They must hold no secret."""
    language: Language | None = None
    installs_tools = False
    """Its runners and checkers come with the project's dependencies."""
    overrides_make = False
    """Its own check is preferred to a make target, which may run fewer tests."""

    @property
    def tool_names(self) -> frozenset[str]:
        return self.programs.union(self.checkers)

    def check(self, project: Project) -> str | None:
        """Return the command that runs the project's tests."""
        return None

    def installation(self, project: Project, checks: Sequence[Check]) -> Installation:
        """Return how to install the project. `checks` are all that may run, in any folder."""
        return Installation()

    def access(self, layout: Layout) -> Access:
        """Return what its toolchain needs in a sandbox."""
        return Access()

    def carried(self, checkout: Path) -> Iterable[str]:
        """Return the paths at which the user's checkout may have installed dependencies."""
        return ()

    def linked(self, installed: Path) -> Iterable[Path]:
        """Return the folders from which the user's installed dependencies load code."""
        return ()

    def link_own_code(self, files: Path, root: Path, tree: Tree) -> None:
        """In what an install made, replace each copy of the project's code with a link into the tree."""

    def as_checker(self, step: Step, project: Project) -> str | None:
        """Return the command to run for a step of CI, if that is one of its checkers."""
        checker = self.checkers.get(step.as_module().program)
        return step.command_line if checker and re.search(checker.when, " ".join(step.as_module().arguments)) else None

    def goals(self, step: Step, project: Project) -> Sequence[str]:
        """Return the names of the project's own scripts or targets that this step runs."""
        return ()

    def is_workspace(self, project: Project) -> bool:
        """Whether the projects below it are installed together, and use each other's code."""
        return False

    def task_commands(self, step: Step, project: Project) -> Sequence[str] | None:
        """Return the commands that this step stands for, if it calls one of the ecosystem's task runners."""
        return None

    def splicer(self, name: str, keys: Sequence[str], scripts: Sequence[str]) -> Splicer | None:
        """Return a function that restores the runners' `keys` and the checks' `scripts` in a manifest of this name."""
        return None

    def test_sources(self, tree: Tree) -> Iterable[str]:
        """Return the files that its build lists name as tests, whatever they are called."""
        return ()

    def missing_dependency(self, output: str, project: Project) -> str | None:
        """Return a dependency of the project that the output reports as missing."""
        return None
