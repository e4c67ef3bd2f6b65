"""The harness itself: other tests prove little unless it is as strict as the real services."""

import pytest

from harness.scripted import ScriptedModel, call, reply, say
from remit.domain.conversation import Prompt
from remit.models import ModelRefused


def test_call_without_a_result_is_refused(chat):
    chat.ask(call("read_file"))
    chat.history.append(Prompt(text="Go on."))

    with pytest.raises(ModelRefused, match="have no result"):
        chat.ask(say("Hi."))


def test_repeated_call_id_is_refused(chat):
    chat.ask(call("read_file"))
    chat.answer()
    chat.history += chat.history[1:]

    with pytest.raises(ModelRefused, match="used twice"):
        chat.ask(say("Hi."))


def test_lost_reasoning_is_refused(chat):
    answer = chat.ask(reply(call("read_file"), reasoning="Look first."))
    chat.history[-1] = answer.model_copy(update={"native": None})
    chat.answer()

    with pytest.raises(ModelRefused, match="did not come back"):
        chat.ask(say("Hi."))


def test_form_has_its_own_lane_and_an_empty_lane_says_so(chat):
    chat.server.route = None
    chat.server.always("finish", lambda seen: say(seen.lane))

    assert chat.ask(tools=chat.request().tools[1:]).text == "finish"
    with pytest.raises(ModelRefused, match="no reply left in lane 'executor'"):
        chat.ask()


def test_assertion_inside_a_step_fails_the_test(start):
    def strict(seen):
        assert "never said" in seen.text

    with pytest.raises(AssertionError, match="never said"), ScriptedModel() as model:
        model.script("executor", strict)
        with pytest.raises(ModelRefused):
            start(provider={"base_url": model.url}).ask()
