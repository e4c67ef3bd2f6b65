import re

import pytest

from harness.scripted import call
from harness.shop import write


class Board:
    """Tickets named by one word, each with a lane of its own. By default one writes `notes/WORD` and finishes."""

    def __init__(self, scene):
        self.scene = scene
        scene.model.route = lambda seen: self.word(seen) if "finish" in seen.tools else None

    def add(self, word, *options, steps=None, check="true"):
        self.scene.model.script(word, *([write(f"notes/{word}", "x\n")] if steps is None else steps))
        self.scene.model.always(word, call("finish", summary=word))
        added = self.scene.remit("add", f"Do {word}.", "--check", check, *options, "--json")
        assert added.status == 0, added
        return added["id"]

    def work(self, slots=1):
        ran = self.scene.remit("work", "--until-idle", "--slots", slots)
        assert ran.status == 0, ran
        return ran

    def statuses(self):
        return [ticket["status"] for ticket in self.scene.remit("list", "--json").json]

    def landed(self):
        return self.scene.repo.git("log", "--reverse", "--format=%s", "--grep=Remit-Ticket").splitlines()

    @staticmethod
    def word(seen):
        return re.search(r"<request>\nDo (\w+)\.", seen.text)[1]


@pytest.fixture
def board(scene):
    return Board(scene)
