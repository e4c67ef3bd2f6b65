"""Whatever a model sends, the Reply can be stored, and the conversation can go on."""

import asyncio
import json

import pytest

from harness.scripted import call, raw_call, reply, say, stall
from remit.domain.conversation import Prompt, Usage


def test_text_and_calls_arrive_in_order(chat):
    answer = chat.ask(reply(call("read_file", path="购物车.py"), call("finish"), text="Looking."))

    assert (answer.text, answer.cut_off, answer.model, answer.native) == (
        "Looking.",
        False,
        "scripted:model",
        None,
    )
    assert [(c.name, json.loads(c.arguments)) for c in answer.calls] == [
        ("read_file", {"path": "购物车.py"}),
        ("finish", {}),
    ]
    assert (chat.seen.system, chat.seen.text, chat.seen.tools) == (
        "You fix code.",
        "Fix the cart.",
        ["read_file", "finish"],
    )


@pytest.mark.parametrize("given", ["", "same", "functions.read_file:0", "x" * 100])
def test_each_call_gets_an_id_of_its_own(chat, given):
    twins = [call("read_file", path=path).with_id(given) for path in "ab"]
    for _ in range(2):
        chat.ask(twins)
        chat.answer()
    chat.ask(say("Read."))

    ids = [c.id for message in chat.history for c in getattr(message, "calls", ())]
    assert len(set(ids)) == 4
    assert [c.id for c in chat.seen.calls] == ids


@pytest.mark.parametrize("api", ["openai-chat", "openai-responses", "anthropic"])
@pytest.mark.parametrize("arguments", ['{"path": "a', "[1, 2]", "null", '{"n": 1e999}', '{"path": "\\ud800"}'])
def test_broken_arguments_arrive_as_written_and_go_back_valid(chat, arguments):
    answer = chat.ask(raw_call("read_file", arguments))
    chat.answer("not valid JSON", ok=False)
    chat.ask(say("Sorry."))

    assert answer.calls[0].arguments == arguments
    assert json.loads(chat.seen.calls[0].arguments) == {"invalid_arguments": arguments}
    assert chat.seen.results == ["not valid JSON"]


def test_call_that_gemini_withholds_arrives_as_a_broken_call(start):
    chat = start("google")
    answer = chat.ask(raw_call("read_file", '{"path": '))
    chat.answer("not valid JSON", ok=False)

    with pytest.raises(json.JSONDecodeError):
        json.loads(answer.calls[0].arguments)
    assert chat.ask(say("Sorry.")).text == "Sorry."


def test_reply_at_the_output_limit_is_marked_cut_off(chat, api):
    answer = chat.ask(reply(raw_call("read_file", '{"path": "sr'), text="Reading.", cut_off=True))
    chat.answer("cut off", ok=False)

    assert answer.cut_off
    assert [c.arguments for c in answer.calls] == ([] if api == "google" else ['{"path": "sr'])
    assert not chat.ask(say("Again.")).cut_off


def test_call_without_arguments_has_an_empty_object(start):
    assert start("anthropic").ask(raw_call("finish", "")).calls[0].arguments == "{}"


@pytest.mark.parametrize("step", [say(""), say(" \n"), reply(reasoning="Hmm, so", cut_off=True)])
def test_empty_reply_does_not_break_the_history(chat, step):
    answer = chat.ask(step)
    chat.history.append(Prompt(text="Go on."))
    chat.ask(say("Going on."))

    assert (answer.text.strip(), answer.calls, chat.retries) == ("", (), [])
    assert [turn.role for turn in chat.seen.turns] == ["user", "assistant", "user"]


def test_lone_surrogates_are_replaced(chat):
    answer = chat.ask(reply(raw_call("read\udc80", "{}", id="a"), text="a\ud800b", reasoning="c\udfff"))
    chat.answer()

    assert (answer.text, answer.calls[0].name) == ("a\ufffdb", "read\ufffd")
    assert chat.ask(say("Fine.")).text == "Fine."


def test_usage_is_priced_by_the_settings(start, api):
    chat = start(api, provider={"prices": {"model": {"input": 2, "output": 10, "cached": 0.5}}})
    counts = Usage(input_tokens=10_000, output_tokens=1_000, cached_tokens=8_000)

    usage = chat.ask(reply(text="Hi.", usage=counts)).usage

    assert usage.model_copy(update={"cost_usd": None}) == counts
    assert usage.cost_usd == pytest.approx(0.004 + 0.004 + 0.01)


def test_known_model_behind_a_gateway_has_its_makers_price(start):
    chat = start("anthropic", ref="gateway:claude-sonnet-4-6")

    usage = chat.ask(reply(text="Hi.", usage=Usage(input_tokens=100_000, output_tokens=10_000))).usage

    assert usage.cost_usd == pytest.approx(0.45)


def test_unknown_model_has_no_price(chat):
    assert chat.ask(say("Hi.")).usage.cost_usd is None


def test_calls_run_side_by_side_and_can_be_cancelled(chat):
    stuck = stall()
    chat.server.script("executor", stuck, say("Second."))
    model = chat.models.get("executor")

    async def scene():
        first = asyncio.create_task(model.reply(chat.request()))
        await asyncio.to_thread(stuck.wait)
        second = await model.reply(chat.request())
        first.cancel()
        with pytest.raises(asyncio.CancelledError):
            await first
        return second

    assert chat.run(scene()).text == "Second."
    assert len(chat.server.seen()) == 2
