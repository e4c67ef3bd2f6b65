"""Gradle, and its wrapper."""

import re
import shlex
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from remit.domain.check import Check
from remit.projects.ecosystems import jvm
from remit.projects.ecosystems.base import Checker, Ecosystem, Installation
from remit.projects.manifests import matching_text, whole_file
from remit.projects.project import Project
from remit.projects.splice import Splicer, splice_passages
from remit.projects.user_files import host_assignments, link_downloads, link_each, user_folder
from remit.sandbox.access import Access, host_text, local_paths
from remit.sandbox.layout import Layout

_DECLARATION = r"""^.*(?:["'][\w.-]+:[\w.-]+(?::[^"'\n]*)?["']|\blibs\.|\bmaven|\burl\b|\bgroup ?:|^\s*id\b).*$"""
_PROGRAMS = ("gradle", "gradlew")
_LINT_TASK = r"(spotless\w*Check|(checkstyle|pmd)(Main|Test)|ktlintCheck|detekt|apiCheck)"
_PROPERTIES = re.compile(
    r"systemProp\.https?\.(proxyHost|proxyPort|nonProxyHosts)|org\.gradle\.java\.(home|installations\.paths)"
)
_SECRET = re.compile(r"(?i)credential|auth|passw|token|secret|key|://\S*[@?]|[a-z\d+=_-]{32}")
# Nothing may be left running, even where no sandbox ends it.
_NO_DAEMONS = {"org.gradle.daemon": "false", "kotlin.compiler.execution.strategy": "in-process"}
_OFFLINE = "if (System.getenv('REMIT_OFFLINE')) { gradle.startParameter.offline = true }\n"
# Gradle has no task that downloads. What the tests need must resolve, and the rest is fetched where it can be.
_FETCH = """allprojects { project ->
  project.tasks.withType(JavaCompile) { options.failOnError = false }
  def fetch = project.task('fetchDependencies').doLast {
    project.configurations.findAll { it.canBeResolved }.each { configuration ->
      try {
        configuration.resolve()
      } catch (Exception error) {
        if (configuration.name ==~ /(compile|runtime|testCompile|testRuntime)Classpath/) { throw error }
      }
    }
  }
  project.task('prepareForTests').dependsOn(fetch, { project.tasks.findByName('testClasses') ?: [] })
}
"""
# At the start of a line, a block of up to three levels or a single setting.
_TEST_SETTINGS = (
    r"""(?m)^[ \t]*(?:(?:tasks\.)?test|tasks\.\w+(?:<Test>|\((?:Test\b|["']test["']))[^{\n]*?)"""
    r"(?:\.configure\w*)? *(?:\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}|\.\w+[^{\n]*$)"
)


class Gradle(Ecosystem):
    markers = jvm.GRADLE_FILES
    manifests = {
        "*.gradle *.gradle.kts": matching_text(_DECLARATION),
        "gradle.lockfile *.versions.toml gradle-wrapper.properties": whole_file,
    }
    install_inputs = ("gradle.properties",)
    programs = frozenset(_PROGRAMS)
    toolchain = ("java", "gradle")
    ignore_patterns = (".gradle/", ".kotlin/")
    outputs = ("build",)
    output_prefix = r"^:[\w:-]+(?=/)"  # Gradle 4 prints the task's name in front of a compiler's first path.
    etc = ("gradle", "groovy")
    checkers = dict.fromkeys(
        _PROGRAMS, Checker("checkstyle*.xml detekt.yml", when=rf"^(-\S+ )*{_LINT_TASK}( -\S+| {_LINT_TASK})*$")
    )
    installers = r"gradlew? (-\S+ )*(dependencies|-v\b|--version)"
    install_hints = {"gradle": "Install Gradle, or commit its wrapper"}
    environment_errors = {
        r"Could not resolve all \w+ for|No cached version|Plugin \[id: .*\] was not found|org\.gradle\.wrapper\.": (
            "Run `gradle test` once in your checkout: what it puts in ~/.gradle is used, and your passwords are not."
        )
    }

    def check(self, project: Project) -> str | None:
        # Where there are both builds, they run the same tests.
        is_built = project.has(*self.markers) and not project.has("pom.xml")
        return f"{_program(project)} --offline --continue test" if is_built else None

    def installation(self, project: Project, checks: Sequence[Check]) -> Installation:
        if not project.has(*self.markers):
            return Installation()
        calls = list(jvm.calls(project, checks, *_PROGRAMS))
        called = [step.words[0] for step in calls if not re.search(_LINT_TASK, step.command_line)]
        program = shlex.quote(called[0] if called else _program(project))
        has_locks = any(file.endswith("gradle.lockfile") for file in project.files)
        locks = " --write-locks" if project.updating and has_locks else ""
        fetch = f"{program} --quiet --continue --no-build-cache -Dorg.gradle.configuration-cache=false{locks}"
        fetch += " --init-script ~/.remit/fetch.gradle prepareForTests"
        # Some plugins download their tools only when they run.
        linters = dict.fromkeys(word for step in calls for word in step.arguments if re.fullmatch(_LINT_TASK, word))
        return Installation(
            install=[
                f"{fetch} || {fetch} --offline >/dev/null 2>&1",
                *[f"{program} --quiet --continue --no-build-cache {' '.join(linters)} || true"] * bool(linters),
            ],
            versions=["java -version"],
        )

    def splicer(self, name: str, keys: Sequence[str], scripts: Sequence[str]) -> Splicer | None:
        is_script = name.endswith((".gradle", ".gradle.kts"))
        return partial(splice_passages, patterns=[_TEST_SETTINGS]) if is_script else None

    def access(self, layout: Layout) -> Access:
        own = Access(env={"GRADLE_USER_HOME": str(layout.cache / "gradle"), "GRADLE_OPTS": "-Dorg.gradle.daemon=false"})
        if all(file.name == "pom.xml" for file in jvm.build_files(layout.tree)):
            return own
        users = user_folder("GRADLE_USER_HOME", ".gradle")
        jdks = local_paths(path.strip() for value in _properties(users).values() for path in value.split(","))
        return own + Access(
            read=[users / "caches/modules-2", users / "wrapper/dists", users / "jdks", *jdks],
            env={} if layout.network else {"REMIT_OFFLINE": "1"},
            home_files={".remit/fetch.gradle": _FETCH},
            seeds={"gradle": partial(_seed, users)},
        )


def _program(project: Project) -> str:
    return "./gradlew" if project.has("gradlew") and project.has("gradle/wrapper/gradle-wrapper.jar") else "gradle"


def _properties(users: Path) -> dict[str, str]:
    properties = host_assignments(users / "gradle.properties")
    return {key: value for key, value in properties.items() if _PROPERTIES.fullmatch(key)}


def _seed(users: Path, home: Path) -> None:
    properties = _properties(users) | _NO_DAEMONS
    (home / "gradle.properties").write_text("".join(f"{key}={value}\n" for key, value in properties.items()), "utf-8")
    (home / "init.d").mkdir()
    (home / "init.d/remit-offline.gradle").write_text(_OFFLINE)
    for script in (*users.glob("init.gradle*"), *users.glob("init.d/*.gradle*")):
        # Downloads are cached by their mirror's URL, so a script that names one is copied, unless it may hold a secret.
        if "repositories" in (text := host_text(script)) and not _SECRET.search(text):
            (home / script.relative_to(users)).write_text(text, "utf-8")
    link_downloads(users / "caches/modules-2", home / "caches/modules-2", ".jar", ".aar", ".zip", ".pom", ".module")
    jvm.link_distributions(users, home)
    (home / "jdks").mkdir()
    link_each(users, home, filter(Path.is_dir, users.glob("jdks/*")))
