"""A team whose repository is on the fake GitHub, with one rule for Maya."""

import json
import re

from harness.github import BOT, PROJECT
from harness.scripted import call

ASK = "@remit-bot please make the total count quantities."


def assessed(decision, reason="So it reads."):
    return call("assess", decision=decision, reason=reason)


def toml_table(header, table):
    return "\n".join([header, *(f"{key} = {json.dumps(value)}" for key, value in table.items()), ""])


class Team:
    def __init__(self, scene, github, monkeypatch):
        self.scene = scene
        self.github = github
        self._table = github.settings(monkeypatch, hook=True) | {"poll_seconds": 0.3}
        github.host(scene.repo)
        scene.model.always("assess", assessed("accept"))
        self.configure()
        self.work()  # The first poll only notes where history ends.
        self.issue = github.open_issue("stranger", body="The cart shows 5 for three of them.")

    def configure(self, mode="auto", more="", limits=None, **rule):
        rule = {"name": "maintainers", "source": "github", "requesters": ["maya"], "repo": "shop"} | rule
        tables = {
            "[intake]": {"mode": mode},
            "[github]": self._table,
            "[repos.shop]": {"path": str(self.scene.repo.path), "github": PROJECT, "allow": ["edit_ci"]},
            "[[rules]]": {"paths": ["src", "README.md"]} | rule,
        }
        self.scene.configure("".join(map(toml_table, tables, tables.values())) + more, **limits or {})

    def says(self, who, words):
        self.github.wait(1)
        return self.github.comment(self.issue, who, words)

    def work(self):
        ran = self.scene.remit("work", "--until-idle")
        assert ran.status == 0, ran
        assert "a fault in Remit" not in ran.err, ran

    def ask(self, who="maya", words=ASK):
        self.says(who, words)
        self.work()

    @property
    def decisions(self):
        """Returns the decision for each message by a person, after the issue itself."""
        triggers = self.scene.remit("triggers", "--json").json
        return [trigger["decision"] for trigger in triggers if trigger["text"] and trigger["author"] != BOT][1:]

    @property
    def tickets(self):
        return self.scene.remit("list", "--json").json

    @property
    def replies(self):
        """Results, questions and failures, by their last change. A status comment that only shows progress is none."""
        own = [each for each in self.github.comments if each["_number"] == self.issue and each["user"]["login"] == BOT]
        bodies = (each["body"] for each in sorted(own, key=lambda each: each["updated_at"]))
        return [body for body in bodies if not re.search("is working on|, below|is below|正在|见下方", body)]
