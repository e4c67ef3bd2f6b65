"""What Maven and Gradle share."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from remit.domain.check import Check
from remit.projects.project import Project
from remit.projects.shell import Step, steps
from remit.projects.tree import join
from remit.projects.user_files import link_each

GRADLE_FILES = ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")
JDK_ERRORS = {
    r"(release version|[Ss]ource option) \S+ (is )?no(t| longer) supported|invalid (target|source) release"
    r"|Unsupported class file major version|UnsupportedClassVersionError|No compiler is provided|JAVA_HOME .*not"
    r"|No matching toolchains|Cannot find (a Java installation|matching toolchain)|RequireJavaVersion": (
        "Install the JDK that the project asks for, and name it in JAVA_HOME."
    )
}
_MAX_DEPTH = 3


def build_files(tree: Path) -> list[Path]:
    """Return the topmost Maven and Gradle build files in each branch of the tree."""
    found: list[Path] = []
    for folder, below, names in os.walk(tree):
        here = [Path(folder, name) for name in ("pom.xml", *GRADLE_FILES) if name in names]
        found += [file for file in here if file.is_file() and not file.is_symlink()]
        is_last = here or len(Path(folder).relative_to(tree).parts) == _MAX_DEPTH
        below[:] = [name for name in below if not (is_last or name.startswith(".") or name == "node_modules")]
    return found


def calls(project: Project, checks: Sequence[Check], *programs: str) -> Iterator[Step]:
    found = (step for check in checks for step in steps(check.command, join(check.cwd)))
    return (step for step in found if step.program in programs and step.cwd == project.folder)


def link_files(source: Path, duplicate: Path, is_wanted: Callable[[Path], bool]) -> None:
    """Recreate the user's folders with a link to each file, so that downloads can be written beside them."""
    for folder, below, names in os.walk(source):
        inner = Path(folder).relative_to(source)
        below[:] = [name for name in below if is_wanted(inner / name)]
        (duplicate / inner).mkdir(parents=True, exist_ok=True)
        for name in (name for name in names if is_wanted(inner / name)):
            file, place = Path(folder, name), duplicate / inner / name
            if name.startswith("maven-metadata") and file.is_file():  # Maven rewrites these in place.
                place.write_bytes(file.read_bytes())
            else:
                place.symlink_to(file)


def link_distributions(users: Path, home: Path) -> None:
    """Link the versions that a wrapper has unpacked, but not their folders, in which it writes a lock."""
    link_each(users, home, (path for path in users.glob("wrapper/dists/*/*/*") if path.suffix not in (".lck", ".part")))
