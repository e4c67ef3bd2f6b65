"""Maven."""

from remit.projects.ecosystems.base import Ecosystem
from remit.projects.manifests import passages
from remit.projects.project import Project
from remit.sandbox.access import Access, sdk
from remit.sandbox.layout import Layout

_ELEMENTS = "(?:dependency|plugin|extension|parent|repository|pluginRepository|properties)"


class Maven(Ecosystem):
    markers = ("pom.xml",)
    manifests = {"pom.xml": passages(rf"<{_ELEMENTS}>[^<]*(?:<[^<]*){{1,200}}?</{_ELEMENTS}>")}

    def check(self, project: Project) -> str | None:
        return "mvn --offline --batch-mode test" if project.has("pom.xml") else None

    def access(self, layout: Layout) -> Access:
        return sdk("JAVA_HOME")
