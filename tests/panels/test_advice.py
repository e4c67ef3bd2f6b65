"""`remit run --review`: a review panel between the checks and the verdict."""

from pathlib import Path

from harness.scripted import call, http_error, say
from harness.shop import FINISH, MEND, MENDED, REQUEST, verdict, write

REVIEW = ("--review", "--no-check")
NEGATIVE = {"title": "Refunds", "weight": "high", "path": "src/cart.py", "line": 2, "quote": "a negative quantity"}


def test_findings_reach_the_manager_and_the_evidence_and_each_change_is_reviewed_once(panel, scene):
    guarded = MENDED.replace("* quantity", "* max(0, quantity)")
    panel.model.always("member", say("At src/cart.py:2, a negative quantity pays the customer."))
    panel.judges(findings=[NEGATIVE])
    panel.judges(findings=[NEGATIVE | {"title": "Silent", "weight": "low"}])
    scene.model.script("verdict", *[verdict(False, ["Refuse a negative quantity"])] * 2)
    steps = write("README.md", "The tests fail.\n"), FINISH, MEND, FINISH, FINISH, write("src/cart.py", guarded), FINISH
    ran = scene.play(*steps, options=("--review",))

    assert ran.status == 0, ran
    members, verdicts = panel.model.seen("member"), scene.model.seen("verdict")
    assert (len(members), len(verdicts)) == (6, 3)  # None for work that fails, nor for the same diff again.
    assert REQUEST in members[0].text and "+    return sum(price * quantity" in members[0].text
    assert "high  src/cart.py:2  Refunds" in verdicts[0].text and "pays the customer." in verdicts[0].text
    assert "Refunds" in verdicts[1].text and "Refunds" not in verdicts[2].text
    assert "pays the customer" not in scene.model.seen("executor")[-1].text
    assert "1 finding (low src/cart.py:2 Silent)" in ran["criteria"]["implemented"]["evidence"]
    assert "T-1 panel     1 finding: Refunds" in ran.err
    assert scene.remit("verify", "HEAD").status == 0 and not scene.leftovers()

    (scene.home / "panels/T-1-review-2.md").unlink()  # as on a machine that did not run it
    read = scene.remit("panel", "--read", "T-1", "--json")
    assert read["result"]["findings"][0]["title"] == "Silent" and "Silent" in Path(read["transcript"]).read_text()
    assert scene.remit("panel", "--resume", "T-1").status == 2


def test_daemon_runs_the_panel_only_where_asked_and_statements_stand_without_a_judgement(panel, scene):
    panel.model.always("member", say("The total is never rounded."))
    panel.model.always("judgement", call("judgement", findings="none"))
    scene.executor(MEND, FINISH, write("README.md", "A fine shop.\n"), FINISH)
    scene.remit("add", REQUEST, *REVIEW)
    scene.remit("add", "Praise the shop.", "--no-check", "--after", "T-1")
    scene.remit("work", "--until-idle")

    reviewed, plain = scene.remit("list", "--json").json
    assert (reviewed["status"], plain["status"]) == ("done", "done")
    assert ["never rounded" in seen.text for seen in scene.model.seen("verdict")] == [True, False]
    assert "3 statements, not merged by a judge" in reviewed["criteria"]["implemented"]["evidence"]


def test_nothing_lands_until_the_panel_has_concluded(panel, scene):
    (scene.home / "panels").mkdir()
    (scene.home / "panels/review.toml").write_text("description = 1")
    ran = scene.play(MEND, FINISH, options=REVIEW)
    assert ran.status == 3 and "review.toml" in ran["reason"]

    (scene.home / "panels/review.toml").unlink()
    panel.model.always("member", http_error(503))
    assert scene.remit("resume", "T-1").status == 3

    panel.model.always("member", say("I found nothing."))
    panel.model.script("judgement", http_error(401))
    ran = scene.remit("resume", "T-1", "--json")
    assert ran.status == 1 and "the review panel did not finish" in ran["reason"]
    assert scene.untouched and not scene.model.seen("verdict")

    asked = len(panel.model.seen("member"))
    ran = scene.remit("resume", "T-1", "--json")
    assert ran.status == 0 and ran["criteria"]["implemented"]["evidence"].endswith("no findings")
    assert len(panel.model.seen("member")) == asked
