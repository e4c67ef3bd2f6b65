"""Words, time, tokens and effort, and what is kept when a statement is cut short."""

import os
import pty
import signal
from pathlib import Path

import pytest

from harness.scene import ended, until
from harness.scripted import APIS, call, http_error, reply, say, stall
from remit.domain.conversation import Usage


def test_stalled_member_is_cut_short_with_its_words_kept(panel):
    """The stall is never released, so only the time limit can end the round."""
    ran = panel.debate(*panel.says(ann=stall(say("Half a thou"), pings=True), bob="Whole."), "--timeout", 1)
    half, whole = ran["statements"]
    assert (half["text"], half["cut_short"], whole["cut_short"]) == ("Half a thou", True, False)
    assert ran.status == 0 and "cut short:\n<statement>\nHalf a thou" in panel.model.seen("judgement")[0].text
    assert "cut short: the time limit of 1 s" in Path(ran["transcript"]).read_text()
    assert any(event["agent"] == "member-1.1-cut" for event in panel.scene.events(kind="replied"))


def test_words_stream_to_terminal_and_transcript_and_outlast_ctrl_c(panel, scene):
    seats = panel.says(ann=[stall(say("Half a thou")), "A whole thought."], bob="Done early.")
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    process = scene.spawn("panel", "premortem", "Ship?", *seats, "--json", stderr=terminal, env=environment)
    os.close(terminal)
    shown = b""
    while not (b"Half a thou" in shown and b"Done early." in shown):
        shown += os.read(screen, 4096)
    until(lambda: "Half a thou" in (scene.home / "panels/T-1.md").read_text())
    assert [event["text"] for event in scene.events(kind="speaking") if event["member"] == "member-1"] == [
        "Half a thou"
    ]

    process.send_signal(signal.SIGINT)
    ran = ended(process)
    os.close(screen)
    assert (ran.status, ran["status"], ran["result"]) == (130, "stopped", None)
    assert [(statement["text"], statement["cut_short"]) for statement in ran["statements"]] == [
        ("Half a thou", True),
        ("Done early.", False),
    ]

    resumed = scene.remit("panel", "--resume", "T-1", "--json")
    assert [statement["text"] for statement in resumed["statements"]] == ["A whole thought.", "Done early."]
    assert len(panel.model.seen("bob")) == 1


def test_killed_panel_keeps_its_words_when_it_is_stopped(panel, scene):
    panel.outside_any_repository()
    process = scene.spawn("panel", "users", "Clear?", *panel.says(ann=stall(say("Half a thou"))))
    transcript = scene.home / "panels/T-1.md"
    until(lambda: transcript.exists() and "Half a thou" in transcript.read_text())
    process.kill()
    process.wait()

    assert scene.remit("stop", "T-1", "--json")["status"] == "stopped"
    (statement,) = scene.remit("panel", "--read", "T-1", "--json")["statements"]
    assert (statement["text"], statement["cut_short"]) == ("Half a thou", True)


def test_background_gives_way_to_statements_and_no_request_outgrows_the_context(panel, scene):
    scene.configure(context_tokens=8_000)
    (scene.folder / "notes.md").write_text("Some background. " * 800)
    statement = "A considerable statement. " * 160
    panel.model.always("member", say(statement))
    ran = panel.debate("--rounds", 2, "--context", scene.folder / "notes.md")

    assert [statement["ending"] for statement in ran["statements"]] == ["whole", "whole", "failed", "failed"]
    assert "limits.context_tokens" in ran["statements"][2]["reason"]
    judged = panel.model.seen("judgement")[0].text
    assert judged.count(statement) == 2 and "characters left out" in judged and "Which database?" in judged
    assert all(len(seen.raw) < 8_000 * 3 for seen in panel.model.seen())


def test_statement_is_held_to_500_words_or_chinese_characters(panel):
    endless = stall(say("more " * 1_100))
    ran = panel("users", *panel.says(a="word " * 500, b="word " * 501, c="字，" * 500, d="字" * 501, e=endless))
    assert [statement["cut_short"] for statement in ran["statements"]] == [False, True, False, True, True]
    assert [len(ran["statements"][at]["text"].split()) for at in (1, 4)] == [500, 500]
    assert ran["statements"][3]["text"] == "字" * 500


@pytest.mark.parametrize(("budget", "rounds"), [(10_000, 1), (20_000, 2)])
def test_members_stop_at_the_token_budget_and_the_cost_is_shown(panel, scene, budget, rounds):
    scene.configure("[providers.scripted.prices]\nmodel = { input = 100, output = 0 }")
    panel.model.always("member", reply(text="A dear thought.", usage=Usage(input_tokens=5_000)))
    panel.model.always("judgement", lambda seen: reply(text="Close.", usage=Usage(output_tokens=1)))
    ran = scene.remit("panel", "brainstorm", "What next?", "--members", 2, "--tokens", budget)
    assert ran.status == 0 and len(panel.model.seen("member")) == 2 * rounds
    assert f"${rounds}.00" in ran.out and ("the budget of" in ran.out) == (rounds == 1)


def test_member_with_tools_is_told_when_little_is_left(panel):
    looks = [reply(call("glob", pattern="*"), usage=Usage(input_tokens=tokens)) for tokens in (10_000, 60_000)]
    ran = panel("research", "--option", "Files", "--tokens", 100_000, *panel.says(ann=[*looks, "There are few."]))
    assert ["Give your statement now" in seen.last for seen in panel.model.seen("ann")] == [False, False, True]
    assert ran["statements"][0]["text"] == "There are few."


def test_effort_is_medium_unless_it_is_set_or_refused(panel, scene):
    refusal = http_error(400, "Unsupported parameter: 'reasoning_effort'")
    assert panel("users", *panel.says(ann=[refusal, "Fine."]))["statements"][0]["text"] == "Fine."
    scene.configure('[effort]\npanelist = "low"')
    panel("users", *panel.says(ann="Fine."))
    assert [seen.body.get("reasoning_effort") for seen in panel.model.seen("ann")] == ["medium", None, "low"]


@pytest.mark.parametrize("api", APIS[1:])
def test_panel_runs_on_every_api(panel, api):
    ran = panel("users", *panel.says(ann="It is clear."))
    assert (ran["statements"][0]["text"], ran["result"]["judged"]) == ("It is clear.", True)
