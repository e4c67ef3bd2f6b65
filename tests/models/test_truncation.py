"""A server that cuts a prompt and answers 200 is told from one that merely counts in its own way."""

import pytest

from harness.scripted import call, reply
from remit.domain.conversation import Prompt, Usage
from remit.models import ContextTooLong


def prose(tokens):
    return "The cart adds each price once. " * (tokens // 7)


def counts(chat, tokens, result=None):
    """Takes one step, for which the server reports so many input tokens."""
    if result is not None:
        chat.answer(result)
    chat.ask(reply(call("read_file", path="a"), usage=Usage(input_tokens=tokens, output_tokens=5)))


@pytest.fixture
def chat(start):
    chat = start()
    chat.history = [Prompt(text=prose(3_000))]
    return chat


@pytest.mark.parametrize(
    ("tokens", "size"),
    [(4_096, 3_000), (1_650, 1_500), (3_200, 2_900)],
    ids=["cut at the limit", "the request is dropped", "dropped, and still more than before"],
)
def test_cut_prompt_is_too_long_and_names_the_servers_setting(chat, tokens, size):
    counts(chat, 3_100)

    with pytest.raises(ContextTooLong, match=f"read only {tokens:,} tokens") as cut:
        counts(chat, tokens, prose(size))

    assert cut.value.limit == 4_096
    assert "OLLAMA_CONTEXT_LENGTH" in cut.value.advice


@pytest.mark.parametrize("tokens", [4_096, 2_050])
def test_first_request_can_be_cut_too(chat, tokens):
    chat.history = [Prompt(text=prose(9_000))]

    with pytest.raises(ContextTooLong):
        counts(chat, tokens)


@pytest.mark.parametrize(
    ("first", "second", "result"),
    [
        (3_100, 4_150, prose(1_000)),
        (3_100, 3_400, "=" * 20_000),
        (3_100, 4_000, "购物车的总价。" * 200),
        (3_100, 40, prose(1_000)),
        (100, 100, prose(9_000)),
        (0, 0, prose(9_000)),
    ],
    ids=["prose", "one long rule", "Chinese", "cached tokens uncounted", "a made-up count", "no count"],
)
def test_whole_prompt_is_not_taken_for_a_cut_one(chat, first, second, result):
    counts(chat, first)
    counts(chat, second, result)

    assert len(chat.server.seen()) == 2
