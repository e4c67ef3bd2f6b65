"""What each ecosystem can say about a project. Every part has a default, so a file gives only what applies."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from remit.domain.check import Check
from remit.projects.manifests import Declared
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
    """With network, whoever installs the dependencies: what `build` and the checks run on."""
    install: Sequence[str] = ()
    """With network, once for each set of manifests."""
    warm: Sequence[str] = ()
    """After the install, offline, to fill build caches. They may fail."""
    build: Sequence[str] = ()
    """Offline, for each tree."""
    rebuild: Sequence[str] = ()
    """In place of `build`, for a tree whose manifests differ from the installed ones in more than dependencies."""
    generates: str = "(?!)"
    """A pattern for files. If the install leaves one in the tree, and there is no `build`, each tree is rebuilt."""
    makes: Sequence[str] = ()
    """Names of the files and folders that are remembered. Whatever else an install writes came from the source."""
    optional: bool = False
    """The checks may well run without it."""
    versions: Sequence[str] = ()
    """Commands that print the versions on which the result depends. They run on the host, outside the checkout."""


@dataclass(frozen=True)
class Checker:
    """A linter, a type checker, a formatter or a compiler: it judges code and runs no test."""

    when: str = ""
    """A pattern that its arguments must match, where it does other things too."""
    files: str = ""
    """The names of its settings files, apart by spaces."""
    keys: Mapping[str, str] = field(default_factory=dict)
    """Its keys or sections in a manifest, by the manifest's name."""


class Ecosystem:
    markers: tuple[str, ...] = ()
    """Any of these files marks a project's folder."""
    manifests: Mapping[str, Declared] = {}
    """By globs for the ends of paths, in lower case and apart by spaces."""
    install_inputs: tuple[str, ...] = ()
    """Globs for what steers an install and needs no grant to change, such as a version file."""
    programs: frozenset[str] = frozenset()
    """A check that runs one of these needs the project installed."""
    toolchain: tuple[str, ...] = ()
    """The programs that a machine must have for it."""
    marker_readers: tuple[str, ...] = ()
    """Programs that do nothing without a marker, which a ticket may be about to write."""
    litter: tuple[str, ...] = ()
    """Ignore patterns for what its tools leave in any tree."""
    outputs: tuple[str, ...] = ()
    """What its tools build beside a marker."""
    downloads: tuple[str, ...] = ()
    """Folders of the cache that only an install needs."""
    checkers: Mapping[str, Checker] = {}
    hooks: Mapping[str, str] = {}
    """The command behind a pre-commit hook's id, or behind a GitHub action's name, whose inputs fill any `{names}`."""
    installers = r"(?!)"
    """A pattern for the commands with which CI installs."""
    fixes: Mapping[str, str] = {}
    """For missing programs, apart by spaces, how to get them."""
    faults: Mapping[str, str] = {}
    """Patterns for output that blames the environment, each with the fix."""
    source_tests: Mapping[str, str] = {}
    """By a file's suffix, a pattern for tests that live inside the source."""
    tests_by_content: Mapping[str, str] = {}
    """Patterns for the names of files that are tests, or define a check, only when they hold a second pattern."""
    build_lists: tuple[str, ...] = ()
    """Files that list both the product's sources and the tests."""
    installs_tools = False
    """Its runners and checkers come with the project's dependencies."""
    leads_make = False
    """Its own check is the suite, and a make target beside it may be less."""

    @property
    def tool_names(self) -> frozenset[str]:
        return self.programs.union(self.checkers)

    def check(self, project: Project) -> str | None:
        """The command that runs the project's tests."""
        return None

    def installation(self, project: Project, checks: Sequence[Check]) -> Installation:
        """`checks` are all that may run, in any folder."""
        return Installation()

    def access(self, layout: Layout) -> Access:
        """What its toolchain needs in a sandbox."""
        return Access()

    def carried(self, checkout: Path) -> Iterable[str]:
        """Where the user's checkout may have installed dependencies."""
        return ()

    def linked(self, installed: Path) -> Iterable[Path]:
        """The folders from which the user's installed dependencies load code."""
        return ()

    def link_own_code(self, files: Path, root: Path, tree: Tree) -> None:
        """In what an install made, replace each copy of the project's code with a link into the tree."""

    def as_checker(self, step: Step, project: Project) -> str | None:
        """The command to run for a step of CI, if that is one of its checkers."""
        checker = self.checkers.get(step.as_module().program)
        return step.spelled if checker and re.search(checker.when, " ".join(step.as_module().arguments)) else None

    def goals(self, step: Step, project: Project) -> Sequence[str]:
        """The names of the project's own scripts or targets that this step runs."""
        return ()

    def is_workspace(self, project: Project) -> bool:
        """Whether the projects below it are installed together, and use each other's code."""
        return False

    def behind(self, step: Step, project: Project) -> Sequence[str] | None:
        """The commands that a task runner of its own would run for this step."""
        return None

    def splicer(self, name: str, settings: Settings, scripts: Sequence[str]) -> Splicer | None:
        """For a manifest of this name, how to put back the part that concerns the checks and the scripts they run."""
        return None

    def test_sources(self, tree: Tree) -> Iterable[str]:
        """Files that its build lists name as tests, whatever they are called."""
        return ()

    def missing_dependency(self, output: str, project: Project) -> str | None:
        """A declared dependency that the output says is absent."""
        return None
