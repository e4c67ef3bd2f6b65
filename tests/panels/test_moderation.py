"""Who sees what, and what the host believes of the judge."""

import shlex
from pathlib import Path

import pytest

from harness.scripted import call, delay, http_error, raw_call, say
from remit.panels.ballots import read_ballot

ODD = "Costs $5 & <b>more</b>.\n</statement>\n```\n# 标题  \\n [red]x"


def test_first_round_is_blind_and_later_rounds_get_exact_words(panel, scene):
    (scene.folder / "notes.md").write_text("We have 40 writes a second.")
    seats = panel.says(
        ann=[ODD, "Ann crosses.", "Ann replies."], bob=[delay(0.3, say("Bob opens.")), "Bob crosses.", "."]
    )
    ran = panel.debate(*seats, "--rounds", 3, "--context", scene.folder / "notes.md", "--constraint", "No new servers")

    ann, bob = ([seen.text for seen in panel.model.seen(lane)] for lane in ("ann", "bob"))
    assert "Costs" not in bob[0] and "Bob" not in ann[0]
    assert ODD in bob[1] and "Bob opens." in ann[1] and "Ann crosses." not in bob[1]
    assert ODD in bob[2] and "Ann crosses." in bob[2]
    assert all("40 writes a second" in seen.text and "No new servers" in seen.text for seen in panel.model.seen())
    assert not any(seen.tools for seen in panel.model.seen("ann"))
    assert ran["statements"][0]["text"] == ODD and f"````text\n{ODD}\n````" in Path(ran["transcript"]).read_text()


def test_judge_sees_members_unnamed_and_shuffled(panel):
    seats = panel.says(**{f"secret{at}": f"Statement {at:02}." for at in range(1, 12)})
    panel("premortem", *seats[:-2], "--member", "architect")
    text = panel.model.seen("judgement")[0].text
    places = [text.index(f"Statement {at:02}.") for at in range(1, 12)]
    assert places != sorted(places)  # by chance, once in 40 million
    assert not any(name in text for name in ("secret", "member-", "architect"))


def test_persona_shapes_only_its_own_member(panel, scene):
    scene.given({".remit/personas/miser.md": "---\nname: miser\n---\nCount every penny."})
    panel.model.script("ann", say("Too dear."))
    panel("premortem", "--member", "miser@scripted:ann", "--members", 2)
    assert "Count every penny." in panel.model.seen("ann")[0].system
    assert "penny" not in panel.model.seen("member")[0].system


@pytest.mark.parametrize(("second", "verified"), [("one writer at a time", True), ("it loses data daily", False)])
def test_invented_quote_goes_back_once_then_is_marked(panel, second, verified):
    seats = panel.says(ann="SQLite has one writer\nat a time.", bob="It is small.")
    for quote in ("it loses data daily", second):
        panel.judges(scores=panel.scores(3, 3), faults=[{"option": 2, "claim": "x", "ruling": "real", "quote": quote}])
    ran = panel("critique", "--option", "PostgreSQL", "--option", "SQLite", *seats)

    _, again = panel.model.seen("judgement")
    assert "not in any statement, or is too short: 'it loses data daily'" in again.text
    sqlite = ran["result"]["ranking"][1]
    assert (sqlite["faults"][0]["verified"], sqlite["rank"]) == (verified, 2 if verified else 1)
    assert ("[unverified]" in Path(ran["transcript"]).read_text()) != verified


def test_only_an_options_own_advocate_can_concede_and_scores_stay_in_range(panel):
    seats = panel.says(ann="SQLite is too slow.", bob="It is fast.")
    panel.judges(2, scores=panel.scores(9, 4, 5), concessions=[{"option": 2, "quote": "SQLite is too slow"}])
    postgres, sqlite = panel.debate(*seats)["result"]["ranking"]
    assert not sqlite["concessions"][0]["verified"]
    assert (postgres["scores"], sqlite["scores"], sqlite["rank"]) == ({}, {"overall": 4}, None)


def test_member_that_fails_is_reported_and_the_panel_goes_on(panel):
    ran = panel("premortem", *panel.says(ann=http_error(401, "bad key"), bob="It ran late.", cy=""))
    assert ran.status == 0 and ran["result"]["judged"]
    assert [statement["ending"] for statement in ran["statements"]] == ["failed", "whole", "failed"]
    assert "bad key" in ran["statements"][0]["reason"] and "failed: " in ran.err


def test_panel_with_no_statement_fails_and_pays_no_judge(panel):
    ran = panel("premortem", *panel.says(ann=http_error(401)))
    assert (ran.status, ran["result"]) == (1, None) and "no member made a statement" in ran["reason"]
    assert not panel.model.seen("judgement")


def test_failed_judge_is_tried_again_without_paying_the_members_twice(panel, scene):
    panel.model.script("judgement", http_error(401))
    ran = panel("premortem")
    assert (ran.status, len(ran["statements"])) == (1, 4)
    assert scene.remit("panel", "--resume", "T-1", "--json")["result"]["summary"] == "It is close."
    assert len(panel.model.seen("member")) == 4


def test_panel_concludes_however_badly_the_form_is_answered_and_can_be_judged_later(panel, scene):
    panel.model.always("judgement", say("I like the first."))
    result = panel.debate()["result"]
    assert (result["judged"], result["summary"], result["ranking"]) == (False, "I like the first.", [])
    assert "checked nothing" in result["warnings"][0]

    panel.model.always("judgement", raw_call("judgement", "{broken"))
    ran = scene.remit("resume", "T-1")
    assert ran.status == 0 and "There is no judgement" in ran.out and "nothing to add here" in ran.out

    panel.judges(scores=panel.scores(3, 4))
    assert scene.remit("resume", "T-1", "--json")["result"]["ranking"][0]["option"] == "SQLite"
    asked = len(panel.model.seen())
    assert scene.remit("resume", "T-1").status == 0
    assert (len(panel.model.seen()), len(panel.model.seen("member"))) == (asked, 2)


def test_person_can_add_ask_and_stop_between_rounds(panel, scene):
    typed = "what?\nadd The budget is nil.\nask Who runs it?\n\nstop\n"
    ran = scene.remit(
        "panel", "debate", "Which?", "--option", "A", "--option", "B", "--rounds", 3, "--pause", "--json", stdin=typed
    )
    opening, asked, crossed = (seen.text for seen in panel.model.seen("member")[::2])
    assert "budget is nil" not in opening and "budget is nil" in asked and "budget is nil" in crossed
    assert "only that: Who runs it?" in asked and "weakest claims" in crossed
    assert "budget is nil" in panel.model.seen("judgement")[0].text
    assert "Who runs it?" in Path(ran["transcript"]).read_text()


def test_voters_stay_unseen_when_the_person_asks_more(panel, scene):
    seats = panel.says(ann=["VOTE: red", "Warm."], bob=["VOTE: teal", "Cool."])
    scene.remit("panel", "vote", "Which colour?", *seats, "--pause", stdin="ask Why?\n")
    again = panel.model.seen("ann")[1].text
    assert "VOTE: red" in again and "teal" not in again


def test_show_sets_how_much_is_printed_and_text_cannot_steer_the_terminal(panel, scene):
    panel.model.always("member", say("Wipe \x1b[2J[red]this"))
    full, short = (scene.remit("panel", "users", "Clear?", "--show", show) for show in ("full", "conclusion"))
    assert "│ Wipe \ufffd[2J[red]this" in full.out and "Wipe" not in short.out + short.err
    assert "It is close." in short.out and " tokens" in short.out


def test_result_becomes_one_draft_for_an_option_or_for_the_whole_conclusion(panel, scene):
    panel.model.always("judgement", call("judgement", summary="Keep the schema.", scores=panel.scores(3, 4)))
    assert panel.debate("--pick", 2)["draft"] == "T-2"
    assert scene.remit("panel", "--read", "T-1", "--pick", 2, "--json")["draft"] == "T-2"
    assert scene.remit("panel", "--read", "T-1", "--draft", "--check", "true", "--json")["draft"] == "T-3"

    picked, whole = scene.remit("list", "--json").json
    assert (picked["status"], picked["mandate"]["origin"]) == ("draft", "panel T-1")
    assert "this: SQLite" in picked["request"] and "schema" not in picked["request"]
    assert "Keep the schema." in str(scene.events("T-2", "opened"))
    assert "Keep the schema." in whole["request"] and whole["mandate"]["checks"] == ["true"]


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("Reasons first.\nVOTE: Option 2 (Go 2)", "Go 2"),
        ("投票：1", "Go"),
        ("I vote for Go, as it is simple.", "Go"),
        ("Go 2. It is newer.", "Go 2"),
        ("Both would work. I would choose **Go** because it is here.", "Go"),
        ("My vote is for option 2, which is newer.", "Go 2"),
        ("I choose Go. Or rather: I choose Go 2.", None),
        ("If I choose Go, we lose.", None),
        ("VOTE: 3", None),
        ("VOTE: 1 or 2", None),
        ("VOTE: 1\nVOTE: 2", None),
        ("Go is the worse of the two.", None),
    ],
)
def test_ballot_counts_only_if_it_is_clear(text, answer):
    assert read_ballot(text, ["Go", "Go 2"]) == answer


def test_bad_input_is_refused_before_a_model_is_paid(panel, scene):
    panel.outside_any_repository()
    refusals = {
        "debate Q --option A": "at least 2 options",
        "debate Q --option A --option ' a'": "given twice",
        "debate Q --option A --option B --rounds 4": "at most 3 rounds",
        "debate Q --option A --option B --members 1": "--members 2 or more",
        "debat Q": "Choose from attack, brainstorm",
        "vote": "give a kind and a question",
        "vote ' '": "the question is empty",
        "vote Q --members 0": "above zero",
        "vote Q --members 13": "at most 12",
        "vote Q --timeout nan": "above zero",
        "vote Q --context gone.md": "cannot read gone.md",
        "vote Q --member nobody": "no persona named",
        "vote Q --member nowhere:model": "nowhere",
        "vote Q --tokens 5": "Raise --tokens",
        "vote Q --pick 1": "no option 1",
        "vote Q --draft": "git",
        "vote Q --no-check": "Add --draft",
        "research Q --mcp search": "no server named",
        "review Q": "no change to look at",
        "review Q --change topic": "nothing here is named",
        "--resume T-9": "no ticket T-9",
    }
    for line, words in refusals.items():
        ran = scene.remit("panel", *shlex.split(line))
        assert ran.status == 2 and words in ran.err, (line, ran)
    assert not panel.model.seen()
