"""Servers that speak OpenAI's chat API loosely, and the demo's, which speaks it plainly."""

import json

import pytest

from harness.scripted import raw_response, say
from remit.demo.server import ScriptedServer
from remit.domain.conversation import Reply, ToolCall, Usage
from remit.models import ContextTooLong


def stream(*deltas, finish="tool_calls"):
    """With no id, model or usage, and no delta beside the finish reason."""
    choices = [*({"delta": delta} for delta in deltas), {"finish_reason": finish}]
    return raw_response("".join(f"data: {json.dumps({'choices': [c]})}\n\n" for c in choices), "text/event-stream")


def piece(name, arguments, **fields):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **fields}]}


A, B = '{"path": "a"}', '{"path": "b"}'
LOOSE = {
    "no index or id": [piece("read_file", A[:5]), piece(None, A[5:]), piece("read_file", B)],
    "one index for all": [piece("read_file", A, index=0, id="a"), piece("read_file", B, index=0, id="b")],
    "name repeated": [
        piece("read_file", A[:5], index=0, id="a"),
        piece("read_file", A[5:], index=0, id="a"),
        piece("read_file", B, index=1, id="b"),
    ],
    "interleaved": [piece("read_file", "", index=0), piece("read_file", B, index=1), piece(None, A, index=0)],
    "arguments as objects": [
        piece("read_file", {"path": "a"}, index=0),
        piece("read_file", {"path": "b"}, index=1),
    ],
}


@pytest.mark.parametrize("deltas", LOOSE.values(), ids=LOOSE)
def test_loosely_streamed_calls_are_told_apart(start, deltas):
    answer = start().ask(stream(*deltas))

    assert [(call.name, call.arguments) for call in answer.calls] == [("read_file", A), ("read_file", B)]
    assert answer.usage == Usage()


def test_character_split_between_chunks_is_joined(start):
    answer = start().ask(stream({"content": "\ud83d"}, {"content": "\ude00"}, finish="length"))

    assert (answer.text, answer.cut_off) == ("😀", True)


def test_unknown_finish_reason_ends_the_reply(start):
    assert start().ask(stream({"content": "Hi."}, finish="eos_token")).text == "Hi."


def test_server_that_ignores_stream_is_understood(start):
    calls = [{"function": {"name": "read_file", "arguments": arguments}} for arguments in (A, B)]
    completion = {
        "choices": [{"message": {"role": "assistant", "content": "Looking.", "tool_calls": calls}}],
        "usage": {"prompt_tokens": 7, "completion_tokens": 3},
    }

    answer = start().ask(raw_response(completion))

    assert (answer.text, [call.arguments for call in answer.calls]) == ("Looking.", [A, B])
    assert answer.usage.tokens == 10


def test_error_with_status_200_is_an_error(start):
    with pytest.raises(ContextTooLong):
        start().ask(raw_response({"error": {"message": "maximum context length is 4096 tokens"}}))


def test_server_on_loopback_is_reached_despite_a_proxy(start, monkeypatch):
    proxy = start().server
    monkeypatch.setenv("http_proxy", proxy.origin)
    monkeypatch.setenv("no_proxy", "")

    assert start().ask(say("Direct.")).text == "Direct."


def test_demo_server_streams_what_it_is_given(start):
    calls = (ToolCall(id="one", name="read_file", arguments=A),)
    usage = Usage(input_tokens=9, output_tokens=2)

    with ScriptedServer(lambda body: Reply(text=body["messages"][-1]["content"], calls=calls, usage=usage)) as demo:
        answer = start(provider={"base_url": demo.url}).ask()

    assert (answer.text, answer.calls, answer.usage) == ("Fix the cart.", calls, usage)
