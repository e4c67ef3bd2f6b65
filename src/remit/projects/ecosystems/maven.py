"""Maven, and its wrapper."""

import re
import shlex
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from shutil import which

from remit.domain.check import Check
from remit.projects.ecosystems import jvm
from remit.projects.ecosystems.base import Checker, Ecosystem, Installation
from remit.projects.ecosystems.maven_settings import coordinates, local_repository, modules, public_copy, render
from remit.projects.manifests import matching_text, whole_file
from remit.projects.project import Project
from remit.projects.splice import Splicer, splice_passages
from remit.projects.user_files import sdk, user_folder
from remit.sandbox.access import Access, from_host, host_text, index_settings, local_paths
from remit.sandbox.layout import Layout

_ELEMENTS = "(?:dependency|plugin|extension|parent|repository|pluginRepository|properties)"
_PROGRAMS = ("mvn", "mvnw")
_LINT_GOAL = r"(spotless|checkstyle|pmd|fmt|license|apache-rat):check|(formatter|spring-javaformat):validate"
# Records of where a file came from, or of a failure to get it. Without them, any file that is there will do.
_BOOKKEEPING = re.compile(r"_\w+\.repositories|resolver-status\.properties|\..*|.*\.(lastUpdated|sha1|md5|part|lock)")
# Surefire downloads its provider only once it finds a class to run. This one is empty, and needs no compiler.
_ADD_EMPTY_TEST = r"""for module; do
  mkdir -p "$module/target/test-classes/remit"
  printf '\312\376\272\276\0\0\0\61\0\5\7\0\2\1\0\13remit/Empty\7\0\4\1\0\20java/lang/Object\4\41\0\1\0\3\0\0\0\0\0\0\0\0' \
    > "$module/target/test-classes/remit/Empty.class"
done
"""  # noqa: E501
# Where a POM turns one of these off, the failure is at a line of the source, and so is still the baseline.
_KEEP_GOING = """
maven.compiler.failOnError=false maven.test.failure.ignore=true jacoco.haltOnFailure=false maven.install.skip=true
failIfNoTests=false surefire.failIfNoSpecifiedTests=false
it.failIfNoSpecifiedTests=false failsafe.failIfNoSpecifiedTests=false
"""
_FETCH = 'mvn=$1; shift; exec "$mvn" --batch-mode --quiet --fail-at-end --no-snapshot-updates {} "$@"\n'
_SUREFIRE = (
    r"(?s)<plugin>(?:(?!</?plugin>).)*?<artifactId>maven-(?:surefire|failsafe)-plugin<.*?</plugin>",
    r"<(skipTests|test|groups|excludedGroups|testSourceDirectory|maven\.test\.[\w.]+|surefire\.(?:ex|in)cludes\w*)>"
    r"[^<]*</\1>",
)


class Maven(Ecosystem):
    markers = ("pom.xml",)
    manifests = {
        "pom.xml": matching_text(rf"<{_ELEMENTS}>[^<]*(?:<[^<]*){{1,200}}?</{_ELEMENTS}>"),
        ".mvn/extensions.xml maven-wrapper.properties": whole_file,
    }
    install_inputs = (".mvn/*.config",)
    programs = frozenset(_PROGRAMS)
    toolchain = ("java", "mvn")
    needs_marker = ("mvn",)
    outputs = ("target",)
    etc = ("java*", "maven/m2.conf", "maven/logging")
    checkers = dict.fromkeys(
        _PROGRAMS, Checker("checkstyle*.xml", when=rf"^(-\S+ )*({_LINT_GOAL})( -\S+| {_LINT_GOAL})*$")
    )
    installers = r"mvnw? (-\S+ )*(dependency:(go-offline|resolve)|-v\b|--version)|java -+version"
    install_hints = {"mvn": "Install Maven (on Debian: apt-get install maven)", "java javac": "Install a JDK"}
    environment_errors = {
        r"Could not (resolve dependencies|transfer artifact|find artifact)|Non-resolvable \w+ POM"
        r"|dependencies could not be resolved|Cannot access \S+ \S+ in offline mode": (
            "Run `mvn test` once in your checkout: what it puts in ~/.m2 is used, and your passwords are not."
        ),
        **jvm.JDK_ERRORS,
    }

    def check(self, project: Project) -> str | None:
        return f"{_program(project)} --offline --batch-mode --fail-at-end test" if project.has("pom.xml") else None

    def installation(self, project: Project, checks: Sequence[Check]) -> Installation:
        if not project.has("pom.xml"):
            return Installation()
        calls = list(jvm.calls(project, checks, *_PROGRAMS))
        called = [step.words[0] for step in calls if not re.search(_LINT_GOAL, step.command_line)]
        fetch = f"sh ~/.remit/maven-fetch {shlex.quote(called[0] if called else _program(project))}"
        words = [word for step in calls for word in step.arguments]
        profiles = [word for word in words if re.fullmatch(r"-P[\w,.-]+", word)]
        profiles += [f"-P{name}" for step in calls for name in step.values("-P", "--activate-profiles")]
        phase = next((phase for phase in ("install", "verify", "package") if phase in words), "test")
        poms = dict(modules(project.text))
        is_moved = any(
            pom.findtext(f"build/{tag}") for pom in poms.values() for tag in ("directory", "testOutputDirectory")
        )
        test = "*#none" if is_moved else "remit/Empty"
        options = [*profiles, f"-Dtest={test}", *[f"-Dit.test={test}"] * (phase in ("install", "verify"))]
        others = dict.fromkeys(word for word in words if re.fullmatch(f"clean|{_LINT_GOAL}", word))
        return Installation(
            install=[
                *(f"{fetch} {goal} || true" for goal in others),
                f"sh ~/.remit/maven-add-empty-test {shlex.join(poms)} && {fetch} {shlex.join(options)} {phase}",
            ],
            keeps=("maven-wrapper.jar",),
            versions=["java -version", "mvn --version"],
        )

    def splicer(self, name: str, keys: Sequence[str], scripts: Sequence[str]) -> Splicer | None:
        return partial(splice_passages, patterns=_SUREFIRE) if name == "pom.xml" else None

    def access(self, layout: Layout) -> Access:
        builds = jvm.build_files(layout.tree)
        is_used = any(file.name == "pom.xml" or "mavenLocal" in host_text(file) for file in builds)
        # The JVM takes its home from passwd. It prints this variable at each start, so it is set only where needed.
        own = sdk("JAVA_HOME") + Access(env={"JAVA_TOOL_OPTIONS": f'-Duser.home="{layout.home}"'} if builds else {})
        installed = [Path(found).resolve().parent.parent for found in filter(None, [which("mvn")])]
        # Not the whole of `conf`, whose settings.xml may hold passwords.
        own += Access([folder / part for folder in installed for part in ("boot", "conf/logging")])
        if not is_used:
            return own
        files = (Path.home() / ".m2/settings.xml", *(folder / "conf/settings.xml" for folder in installed))
        settings = public_copy("settings", *files)
        toolchains = public_copy("toolchains", Path.home() / ".m2/toolchains.xml")
        named = local_paths(element.text or "" for element in (*settings.iter("url"), *toolchains.iter("jdkHome")))
        repository, home = local_repository(*files), layout.cache / "maven"
        users = user_folder("MAVEN_USER_HOME", ".m2")
        offline = str(not layout.network).lower()
        own += Access(
            read=[repository, users / "wrapper/dists", *named],
            env={"MAVEN_USER_HOME": str(home)},
            home_files={
                ".m2/settings.xml": render(settings, localRepository=str(home / "repository"), offline=offline),
                ".m2/toolchains.xml": render(toolchains),
                ".remit/maven-add-empty-test": _ADD_EMPTY_TEST,
                ".remit/maven-fetch": _FETCH.format(" ".join(f"-D{option}" for option in _KEEP_GOING.split())),
            },
            seeds={"maven": partial(_seed, repository, users, builds)},
        )
        return own + index_settings(from_host("MVNW_REPOURL"))


def _program(project: Project) -> str:
    return "./mvnw" if project.has("mvnw") and project.has(".mvn/wrapper/maven-wrapper.properties") else "mvn"


def _seed(repository: Path, users: Path, builds: Sequence[Path], home: Path) -> None:
    own = dict(pair for file in builds if file.name == "pom.xml" for pair in _artifacts(file.parent))

    def is_wanted(path: Path) -> bool:
        # An earlier release may be a true dependency, but a copy of this version would stand in for the tree's code.
        version = own.get(path.parent)
        is_own = version is not None and (path.name == version or path.name.endswith("-SNAPSHOT") or "$" in version)
        return not (is_own or _BOOKKEEPING.fullmatch(path.name))

    jvm.link_files(repository, home / "repository", is_wanted)
    jvm.link_distributions(users, home)


def _artifacts(top: Path) -> Iterator[tuple[Path, str]]:
    def read(name: str) -> str:
        file = (top / name).resolve()
        return host_text(file) if file.is_relative_to(top) and file.is_file() else ""

    return (coordinates(pom) for _, pom in modules(read))
