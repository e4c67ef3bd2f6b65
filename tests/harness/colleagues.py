"""A team on any forge. Maya and Lin may ask for pull requests, and Sam is a stranger."""

import re

from harness.team import assessed, toml_table

ASK = "@remit-bot please make the total count quantities."
BRANCH = "remit/T-1"


class Colleagues:
    def __init__(self, scene, forge, monkeypatch, hook=False):
        self.scene = scene
        self.forge = forge
        self._table = forge.settings(monkeypatch, hook)
        forge.host(scene.repo)
        self.clone = forge.clone(scene.folder / "mayas-clone")
        scene.model.always("assess", assessed("accept"))
        self.configure()
        self.issue = forge.open_issue("sam", body="The cart shows 5 for three of them.")

    def configure(self, place=None, **rule):
        usual = {"name": "team", "source": self.forge.source, "permission": "write", "repo": "shop", "deliver": "pr"}
        tables = {
            "[intake]": {"mode": "auto"},
            f"[{self.forge.source}]": self._table,
            "[repos.shop]": (place or {"path": str(self.scene.repo.path)}) | {self.forge.source: self.forge.project},
            "[[rules]]": usual | {"paths": ["src/**"]} | rule,
        }
        self.scene.configure("".join(map(toml_table, tables, tables.values())))

    def work(self):
        ran = self.scene.remit("work", "--until-idle")
        assert ran.status == 0 and "a fault in Remit" not in ran.err, ran
        return self.tickets

    def ask(self):
        """Returns the number of the pull request."""
        self.mention = self.forge.comment(self.issue, "maya", ASK)
        assert [ticket["status"] for ticket in self.work()] == ["done"]
        (number,) = self.forge.pull_requests()
        return number

    def push(self, branch, files, start=None):
        self.fetch().git("checkout", "-B", branch, f"origin/{start or branch}")
        commit = self.clone.commit(files)
        self.clone.git("push", "origin", branch)
        return commit

    def fetch(self):
        self.clone.git("fetch", "--prune", "origin")
        return self.clone

    def tip(self, branch=BRANCH):
        return self.fetch().tip(f"origin/{branch}")

    def contains(self, commit, branch=BRANCH):
        return commit in self.fetch().git("rev-list", f"origin/{branch}")

    def said(self, number):
        """Remit's comments, without their hidden markers."""
        return [re.sub(r"^<!--.*?-->\s*", "", body) for body in self.forge.posted(number)]

    @property
    def tickets(self):
        return self.scene.remit("list", "--json").json
