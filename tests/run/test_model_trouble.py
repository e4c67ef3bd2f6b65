"""Runs whose model is out, has no price, reads only part of the prompt, or never stops."""

import json

import pytest

from harness.scripted import ScriptedModel, call, endless, http_error, reply, say
from harness.shop import FINISH, MEND, scope, shell, verdict
from remit.domain.conversation import Usage


@pytest.fixture
def spare(scene):
    with ScriptedModel("anthropic") as spare:
        provider = f'[providers.spare]\napi = "anthropic"\nbase_url = "{spare.url}"'
        scene.configure(f'fallback = ["spare:model"]\n{provider}')
        yield spare


@pytest.mark.parametrize(("outage", "tries"), [(http_error(503), 4), (http_error(402, "Insufficient credits"), 1)])
def test_fallback_takes_over_in_the_middle_and_the_receipt_names_both(scene, spare, outage, tries):
    scene.executor(reply(shell("ls"), reasoning="Look first."))
    scene.model.always("executor", outage)
    spare.script("executor", MEND, FINISH)
    spare.always("verdict", verdict())

    ran = scene.run()

    assert ran["status"] == "done", ran
    assert "spare:model takes over" in ran.err
    assert len(scene.model.seen("executor")) == 1 + tries
    receipt = json.loads(scene.repo.git("notes", "--ref", "remit", "show", "main"))
    assert (receipt["all_models"], receipt["models"]["executor"]) == (["scripted:model", "spare:model"], "spare:model")


def test_ticket_waits_when_the_fallback_is_out_too_and_a_refused_key_is_no_outage(scene, spare):
    scene.model.script("scope", http_error(402, "Insufficient credits"), http_error(401, "Bad key"))
    spare.always("scope", http_error(529, "Overloaded"))

    assert scene.run().status == 3
    asked = len(spare.seen())

    assert "Bad key" in scene.remit("resume", "T-1", "--json")["reason"]
    assert len(spare.seen()) == asked


def test_token_limit_stands_in_for_the_cost_limit_of_a_model_with_no_price(scene):
    scene.configure(cost_usd=0.1)

    ran = scene.play(reply(MEND, usage=Usage(input_tokens=100, output_tokens=30_000)))

    assert ran.err.index("25,000 tokens stand in") < ran.err.index("write_file")
    assert "tokens with no price" in ran["reason"]
    scene.configure(cost_usd=1)
    resumed = scene.remit("resume", "T-1", "--json")
    assert (resumed["status"], resumed.caveats) == ("done", ["unpriced"])


def cut_at(limit, step):
    return lambda seen: reply(step, usage=Usage(input_tokens=min(len(seen.raw) // 4, limit), output_tokens=9))


def test_server_that_cuts_the_first_prompt_ends_the_run_and_names_its_setting(scene):
    ran = scene.play(cut_at(4_096, MEND), request="Make the cart total count quantities. " * 400)

    assert (ran["status"], ran["files"], len(scene.model.seen("executor"))) == ("failed", [], 1)
    assert "read only 4,096 tokens" in ran["reason"]
    assert "OLLAMA_CONTEXT_LENGTH" in ran["reason"]


def test_server_that_cuts_a_later_prompt_gets_it_compacted(scene):
    long_output = shell("for n in $(seq 700); do echo line $n of the long output; done")
    steps = (long_output, shell("seq 3000"), shell("true"), MEND, MEND, FINISH)

    ran = scene.play(*(cut_at(8_192, step) for step in steps))

    assert ran["status"] == "done", ran
    assert scene.events(kind="folded")
    assert len(scene.model.seen("executor")[-1].raw) // 4 < 8_192


def test_reply_that_never_ends_is_cut_and_paid_for(scene):
    scene.configure(context_tokens=20_000)
    scene.model.script("scope", endless("I will now set the scope. " * 40), scope())

    ran = scene.play(MEND)

    assert (ran["status"], ran["usage"]["output_tokens"] > 20_000) == ("done", True)
    again = scene.model.seen("scope")[1]
    assert ("cut off" in again.last, len(again.text) < 4_000) == (True, True)


def test_doctor_calls_each_model_once_and_says_which_cannot_work(scene, spare):
    scene.model.script("ready", call("ready"), cut_at(4_096, call("ready")))
    spare.script("ready", call("ready"), say("I am ready."))

    assert scene.remit("doctor", "--json")["models"]["ok"]
    assert scene.model.seen() == []
    good, bad = (scene.remit("doctor", "--models", "--json") for _ in range(2))

    assert (good.status, good["models"]["evidence"].count("calls tools")) == (0, 2)
    assert bad.status == 1
    assert "OLLAMA_CONTEXT_LENGTH" in bad["models"]["evidence"]
    assert "spare:model answered, but called no tool" in bad["models"]["evidence"]
