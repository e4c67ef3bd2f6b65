"""Ruby."""

from remit.projects.ecosystems.base import Ecosystem
from remit.projects.manifests import passages, whole
from remit.projects.project import Project
from remit.sandbox.access import Access, from_host, version_manager
from remit.sandbox.layout import Layout


class Ruby(Ecosystem):
    markers = ("Gemfile", "Rakefile", ".rspec")
    manifests = {"gemfile gemfile.lock": whole, "*.gemspec": passages(r"add_\w*dependency.*")}

    def check(self, project: Project) -> str | None:
        return "bundle exec rspec" if project.has(".rspec") else None

    def access(self, layout: Layout) -> Access:
        return version_manager("RBENV_ROOT", ".rbenv") + Access(env=from_host("RBENV_VERSION"))
