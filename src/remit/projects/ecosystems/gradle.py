"""Gradle."""

from remit.projects.ecosystems.base import Ecosystem
from remit.projects.manifests import passages, whole
from remit.projects.project import Project

_DECLARATION = r"""^.*(?:["'][\w.-]+:[\w.-]+(?::[^"'\n]*)?["']|\blibs\.|\bmaven|\burl\b|^\s*id\b).*$"""


class Gradle(Ecosystem):
    markers = ("gradlew",)
    manifests = {
        "build.gradle build.gradle.kts settings.gradle settings.gradle.kts": passages(_DECLARATION),
        "gradle.lockfile libs.versions.toml gradle-wrapper.properties": whole,
    }

    def check(self, project: Project) -> str | None:
        return "./gradlew --offline test" if project.has("gradlew") else None
