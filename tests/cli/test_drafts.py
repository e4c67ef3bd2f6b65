"""Drafts are rewritten, reordered and dropped in the terminal."""

import pytest

from harness.scripted import call
from harness.shop import FINISH, write


def draft(key, *after):
    details = {"acceptance": ["It works"], "paths": [f"{key}.txt"], "checks": [], "after": list(after)}
    return {"key": key, "title": f"Add {key}", "description": f"Write {key}.", **details}


@pytest.fixture
def planned(scene):
    """T-2, then T-3, then T-4."""
    scene.given({"remit.toml": 'checks = ["true"]\n'})
    scene.model.script("tickets", call("tickets", tickets=[draft("a"), draft("b", "a"), draft("c", "b")]))
    (scene.folder / "spec.md").write_text("Three files.")
    assert scene.remit("plan", scene.folder / "spec.md").status == 0
    return scene


def test_rewritten_draft_runs_as_it_was_rewritten_and_only_a_draft_can_be(planned):
    planned.remit("edit", "T-2", "--request", "Write z.", "--scope", "z.txt", "--accept", "z is there")
    assert "z is there" in planned.remit("show", "T-1").out
    planned.remit("approve", "T-2")
    planned.executor(write("z.txt", "z"), FINISH)

    ran = planned.remit("resume", "T-2", "--json")

    assert (ran["status"], ran["request"], ran["mandate"]["paths"]) == ("done", "Write z.", ["z.txt"])
    assert "only a draft can be rewritten" in planned.remit("edit", "T-2", "--request", "More.").err


def test_dropping_a_draft_that_others_come_after_needs_a_choice_and_can_be_taken_back(planned):
    refused = planned.remit("edit", "T-3", "--drop")
    assert (refused.status, "T-4 could never run" in refused.err) == (2, True)

    assert "T-4 now comes after T-2" in planned.remit("edit", "T-3", "--drop", "--relink").out
    assert "`remit retry T-3`" in planned.remit("show", "T-3").out
    assert planned.remit("retry", "T-3", "--json")["status"] == "draft"
    planned.remit("edit", "T-3", "--after", "T-4")
    plan = planned.remit("show", "T-1").out
    assert plan.index("T-4  Add c") < plan.index("T-3  Add b")
