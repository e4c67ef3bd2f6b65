"""OpenRouter: the chat API, with `reasoning_details` and the cost of each call."""

from dataclasses import replace

from harness.scripted import openai_chat
from harness.scripted.streams import server_event
from harness.scripted.streams import sign as seal

BASE = openai_chat.BASE
COST = 0.0125


def read(seen):
    openai_chat.read(seen)
    sent = (message for message in seen.body["messages"] if message["role"] == "assistant")
    for turn, message in zip((turn for turn in seen.turns if turn.role == "assistant"), sent, strict=True):
        turn.reasoning = "".join(detail["signature"] for detail in message.get("reasoning_details", []))


def events(answer, number):
    content, (finish, _, end) = openai_chat.events(replace(answer, reasoning=""), number)
    if text := answer.reasoning:
        detail = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
        deltas = ({"reasoning_details": [detail | part]} for part in ({"text": text}, {"signature": seal(text)}))
        content[:0] = [server_event(openai_chat.chat_chunk(delta)) for delta in deltas]
    counts = {"prompt_tokens": answer.usage.input_tokens, "completion_tokens": answer.usage.output_tokens}
    usage = counts | {"total_tokens": answer.usage.tokens, "cost": COST}
    return [b": OPENROUTER PROCESSING\n\n", *content], [
        finish,
        server_event(openai_chat.chat_chunk({}) | {"usage": usage}),
        end,
    ]


def error_body(status, message):
    metadata = {"provider_name": "Anthropic", "raw": message}
    return {"error": {"code": status, "message": "Provider returned error", "metadata": metadata}}


def error_event(message, code):
    return server_event(openai_chat.chat_chunk({}, "error") | error_body(502, message))
