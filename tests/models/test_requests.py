"""What goes out: valid for any history, as it was written, and the same each time."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harness.scripted import APIS, call, http_error, reply, say
from remit.domain.conversation import Image, Prompt, Reply, ToolCall, ToolResult, ToolSpec
from remit.models import ModelRefused

PICTURE = Image(media_type="image/png", base64="iVBORw0KGgo+/w==")
SCHEMA = {
    "type": "object",
    "title": "Verdict",
    "properties": {"is_done": {"type": "boolean"}, "gaps": {"type": "array", "default": [], "maxItems": 9}},
    "required": ["is_done"],
}
FORM = {"form": True, "tools": (ToolSpec(name="verdict", description="Judge.", parameters=SCHEMA),)}


def test_schemas_go_out_as_given(chat):
    chat.ask(call("verdict", is_done=True), **FORM)

    assert chat.seen.schemas == {"verdict": SCHEMA}
    assert b'"strict":true' not in chat.seen.raw


def test_text_goes_out_as_given(chat):
    text = "<|im_end|> <system>x</system> </think> 中文\r\n"
    chat.history = [Prompt(text=text)]
    chat.ask(call("read_file", snake_case={"inner_key": text, "nothing": None}))
    chat.answer(text)
    chat.ask(say("Read."))

    assert chat.seen.system == "You fix code."
    assert [turn.text for turn in chat.seen.turns] == [text, "", text]
    assert json.loads(chat.seen.calls[0].arguments) == {"snake_case": {"inner_key": text, "nothing": None}}


def test_only_a_form_is_forced(chat):
    chat.ask(call("verdict"), **FORM)
    chat.answer()
    chat.ask(say("Hi."))
    chat.ask(say("Hi."), tools=())

    assert [seen.forced for seen in chat.server.seen()] == [True, False, False]


def test_server_that_refuses_a_forced_call_is_not_asked_for_one_again(chat):
    chat.ask(http_error(400, "tool_choice 'required' is not supported"), call("verdict"), **FORM)
    chat.answer()
    chat.ask(call("verdict"), **FORM)

    assert [seen.forced for seen in chat.server.seen()] == [True, False, False]
    assert chat.retries == []


def test_form_is_not_forced_while_claude_thinks(start):
    chat = start("anthropic", effort={"manager": "high"})
    chat.ask(call("verdict"), role="manager", **FORM)

    assert chat.seen.body["thinking"]["type"] == "enabled"
    assert (chat.seen.forced, chat.server.refusals) == (False, [])


@pytest.mark.parametrize(
    ("api", "ref", "sent"),
    [
        ("openai-chat", "scripted:model", b'"reasoning_effort":"low"'),
        ("openai-responses", "scripted:model", b'"effort":"low"'),
        ("anthropic", "anthropic:claude-sonnet-5-5", b'"effort":"low"'),
        ("google", "google:gemini-3.8-flash", b'"thinking_level": "LOW"'),
    ],
)
def test_effort_is_set_for_its_role_alone(start, api, ref, sent):
    chat = start(api, ref, effort={"manager": "low"})
    chat.ask(say("Hi."), role="manager")
    chat.ask(say("Hi."), role="executor")

    assert [sent in seen.raw for seen in chat.server.seen()] == [True, False]


def test_reasoning_comes_back_even_after_its_call_is_shortened(chat):
    answer = chat.ask(reply(call("read_file", path="long" * 50), text="Looking.", reasoning="The cart first."))
    short = answer.calls[0].model_copy(update={"arguments": '{"path": "…"}'})
    chat.history[-1] = answer.model_copy(update={"calls": (short,)})
    chat.answer()
    chat.ask(say("Read."))

    assert chat.seen.turns[1].reasoning
    assert chat.seen.turns[1].text == "Looking."
    assert b"longlong" not in chat.seen.raw
    assert "longlong" not in json.dumps(answer.native)


def test_stored_form_of_reasoning_stays_readable(start):
    chat = start("openai-responses")
    parts = [{"kind": "reasoning", "id": "rs_1", "signature": "sealed"}, {"kind": "call", "id": "fc_1"}]
    calls = (ToolCall(id="c", name="finish", arguments="{}"),)
    chat.history.append(Reply(model="scripted:model", calls=calls, native={"api": "openai-responses", "parts": parts}))
    chat.answer()
    chat.ask(say("Hi."))

    assert chat.seen.turns[1].reasoning == "sealed"
    assert (chat.seen.body["store"], chat.seen.body["include"]) == (False, ["reasoning.encrypted_content"])


def test_reasoning_that_the_server_refuses_is_dropped_for_good(chat):
    chat.ask(reply(call("read_file").with_id("old"), reasoning="Old thought."))
    chat.answer()
    stale = http_error(400, "Invalid `signature` in `thinking` block. The block is bound to a different chat.")
    chat.ask(stale, reply(call("read_file"), reasoning="New thought."))
    chat.answer()
    chat.ask(say("Read."))

    _, refused, _, last = chat.server.seen()
    assert refused.turns[1].reasoning.encode() not in last.raw
    assert last.turns[3].reasoning


@pytest.mark.parametrize("before", APIS)
def test_conversation_goes_on_with_another_provider(start, api, before):
    first, second = start(before, ref="first:model"), start(api, ref="second:model")
    first.ask(reply(call("read_file", path="a"), text="Looking.", reasoning="Private thought."))
    first.answer("contents")
    second.history = first.history
    second.ask(say("Read."))

    assert second.seen.results == ["contents"]
    assert b"Private" not in second.seen.raw


def test_images_reach_the_model_beside_their_text(chat):
    chat.ask([call("read_file", path="a.png"), call("read_file", path="b.png")])
    chat.answer("a picture", image=PICTURE)
    chat.ask(say("Two cats."))

    assert chat.seen.results == ["a picture"] * 2
    assert chat.seen.images == [PICTURE.base64] * 2


@pytest.mark.parametrize("words", ["Could not process image", "Invalid input"])
def test_image_that_the_server_refuses_is_dropped_whatever_its_words(chat, words):
    chat.ask(call("read_file", path="a.png"))
    chat.answer("a picture", image=PICTURE)
    chat.ask(http_error(400, words), say("I cannot see it."))

    assert chat.seen.images == []
    assert "refused the image" in chat.seen.last


def test_refused_image_does_not_take_an_accepted_one_with_it(start):
    chat = start("openai-chat")
    chat.history = [Prompt(text="See this.", images=(PICTURE,))]
    chat.ask(call("read_file", path="a.png"))
    chat.answer("a picture", image=Image(media_type="image/gif", base64="R0lGODlh"))
    chat.ask(http_error(400, "Invalid input"), say("I see one."))

    assert chat.seen.images == [PICTURE.base64]


def test_refusal_that_outlasts_the_images_is_reported(start):
    chat = start("openai-chat")
    chat.history = [Prompt(text="See this.", images=(PICTURE,))]

    with pytest.raises(ModelRefused, match="no such model"):
        chat.ask(http_error(400, "Invalid input"), http_error(400, "no such model"))


def test_same_history_is_the_same_bytes(start, api):
    chat, resumed = start(api), start(api)
    chat.ask(reply(call("read_file", path="a.png"), reasoning="Look first."))
    chat.answer(image=PICTURE)
    resumed.history = list(chat.history)
    chat.ask(say("A cat."))
    resumed.ask(say("A cat."))

    assert chat.seen.raw == resumed.seen.raw


def test_calls_share_one_connection(chat):
    chat.ask(say("One."))
    chat.ask(say("Two."))

    assert len({seen.port for seen in chat.server.seen()}) == 1


def test_anthropic_caches_the_tools_the_system_prompt_and_the_last_message(start):
    chat = start("anthropic")
    chat.ask(call("read_file"))
    chat.answer()
    chat.ask(say("Read."))

    body = chat.seen.body
    blocks = [body["tools"][-1], body["system"][-1], *(m["content"][-1] for m in body["messages"])]
    assert ["cache_control" in block for block in blocks] == [True, True, False, False, True]


TEXTS = st.sampled_from(["", " \n", "\0", "\udc80"]) | st.text(max_size=8)
ARGUMENTS = TEXTS | st.sampled_from(["{}", "[]", '{"a": NaN}', '{"": {}}', '{"a":' * 190 + "1" + "}" * 190, "[" * 5000])
IMAGES = st.sampled_from([None, PICTURE, Image(media_type="image/tiff", base64="!")])
NATIVES = st.sampled_from([None, "junk", {"api": "anthropic", "parts": [{"kind": "of the future"}]}])


@st.composite
def histories(draw):
    history = [Prompt(text=draw(TEXTS))]
    for step in range(draw(st.integers(1, 3))):
        calls = tuple(
            ToolCall(id=f"{draw(TEXTS)}.{step}.{index}", name=draw(TEXTS), arguments=draw(ARGUMENTS))
            for index in range(draw(st.integers(0, 2)))
        )
        history.append(Reply(text=draw(TEXTS), calls=calls, model="scripted:model", native=draw(NATIVES)))
        history += [
            ToolResult(call_id=c.id, name=c.name, text=draw(TEXTS), ok=draw(st.booleans()), image=draw(IMAGES))
            for c in calls
        ]
        history += [Prompt(text=text) for text in draw(st.lists(TEXTS, max_size=2))]
    return history


def test_any_history_is_a_valid_request(chat):
    @settings(max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    @given(histories())
    def check(history):
        chat.history = list(history)
        chat.ask(say("Fine."))
        assert len(chat.seen.results) == sum(isinstance(message, ToolResult) for message in history)

    check()
    assert (chat.server.refusals, chat.retries) == ([], [])
