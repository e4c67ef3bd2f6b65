import re

import pytest

from harness.scripted import call, say

OPTIONS = ("--option", "PostgreSQL", "--option", "SQLite")


class Panel:
    """Each member speaks through a model of its own, which is named for its lane."""

    def __init__(self, scene):
        self.scene, self.model = scene, scene.model
        self.model.route = self._lane
        self.model.always("member", say("I have nothing to add here."))
        self.model.always("judgement", call("judgement", summary="It is close."))

    def __call__(self, kind, *options, question="Which database?"):
        return self.scene.remit("panel", kind, question, *options, "--json")

    def debate(self, *options):
        return self("debate", *OPTIONS, *options)

    def says(self, **scripts):
        """Returns the options that choose these members, in order."""
        for lane, steps in scripts.items():
            steps = steps if isinstance(steps, list) else [steps]
            self.model.script(lane, *(say(step) if isinstance(step, str) else step for step in steps))
        seats = [word for lane in scripts for word in ("--member", f"scripted:{lane}")]
        return [*seats, "--members", len(scripts)]

    def judges(self, times=1, **fields):
        self.model.script("judgement", *[call("judgement", **{"summary": "It is close.", **fields})] * times)

    def outside_any_repository(self):
        self.scene.repo.path = self.scene.folder / "elsewhere"
        self.scene.repo.path.mkdir()

    @staticmethod
    def scores(*by_option, criterion="overall"):
        return [{"option": at, "criterion": criterion, "score": score} for at, score in enumerate(by_option, 1)]

    @staticmethod
    def _lane(seen):
        if "You sit on a panel" not in seen.system:
            return None
        name = seen.body.get("model") or re.search(r"models/(\w+)", seen.path)[1]
        return "member" if name == "model" else name


@pytest.fixture
def panel(scene):
    return Panel(scene)
