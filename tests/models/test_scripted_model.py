"""The harness itself: other tests prove little unless it is as strict as the real services."""

import pytest

from harness.scripted import ScriptedModel, call, reply, say
from remit.domain.conversation import Prompt
from remit.models import ModelRefused


def test_call_without_a_result_is_refused(talk):
    talk.ask(call("read_file"))
    talk.history.append(Prompt(text="Go on."))

    with pytest.raises(ModelRefused, match="have no result"):
        talk.ask(say("Hi."))


def test_repeated_call_id_is_refused(talk):
    talk.ask(call("read_file"))
    talk.answer()
    talk.history += talk.history[1:]

    with pytest.raises(ModelRefused, match="used twice"):
        talk.ask(say("Hi."))


def test_lost_reasoning_is_refused(talk):
    answer = talk.ask(reply(call("read_file"), reasoning="Look first."))
    talk.history[-1] = answer.model_copy(update={"native": None})
    talk.answer()

    with pytest.raises(ModelRefused, match="did not come back"):
        talk.ask(say("Hi."))


def test_form_has_its_own_lane_and_a_dry_lane_says_so(talk):
    talk.server.route = None
    talk.server.always("finish", lambda seen: say(seen.lane))

    assert talk.ask(tools=talk.request().tools[1:]).text == "finish"
    with pytest.raises(ModelRefused, match="no reply left in lane 'executor'"):
        talk.ask()


def test_assertion_inside_a_step_fails_the_test(start):
    def strict(seen):
        assert "never said" in seen.text

    with pytest.raises(AssertionError, match="never said"), ScriptedModel() as model:
        model.script("executor", strict)
        with pytest.raises(ModelRefused):
            start(provider={"base_url": model.url}).ask()
