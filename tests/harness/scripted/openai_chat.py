"""OpenAI's chat API, with DeepSeek's `reasoning_content`."""

from harness.scripted.seen import Turn, require
from harness.scripted.steps import Call
from harness.scripted.streams import server_event
from remit.domain.conversation import Reply, ToolCall

BASE = "/v1"
END_OF_CHAT = b"data: [DONE]\n\n"


def seal(reasoning):
    return reasoning


def read(seen):
    require(seen.path == "/v1/chat/completions", f"no such route: {seen.path}")
    body = seen.body
    require(body.get("tools") != [], "tools must not be empty")
    require("tools" in body or "tool_choice" not in body, "tool_choice needs tools")
    seen.schemas = {t["function"]["name"]: t["function"]["parameters"] for t in body.get("tools", [])}
    seen.forced = body.get("tool_choice") not in (None, "auto", "none")
    for message in body["messages"]:
        turn = _turn(message)
        if turn.role in ("system", "developer"):
            require(not seen.turns, "the system message must come first")
            seen.system += turn.text
        else:
            seen.turns.append(turn)


def _turn(message):
    role, content = message["role"], message.get("content") or ""
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    turn = Turn(
        role,
        text="".join(part["text"] for part in parts if part["type"] == "text"),
        calls=[
            Call(call["function"]["name"], call["function"]["arguments"], call["id"])
            for call in message.get("tool_calls", [])
        ],
        call_id=message.get("tool_call_id"),
        reasoning=message.get("reasoning_content", ""),
        images=[part["image_url"]["url"].partition(",")[2] for part in parts if part["type"] == "image_url"],
    )
    require(turn.text or turn.calls or turn.images, f"a {role} message must not be empty")
    require(role == "user" or not turn.images, "only a user message may hold an image")
    require(all(len(call.id) <= 40 for call in turn.calls), "a call id has 40 characters at most")
    return turn


def events(answer, number):
    calls = tuple(ToolCall.model_construct(id=c.id, name=c.name, arguments=c.arguments) for c in answer.calls)
    reply = Reply.model_construct(text=answer.text, calls=calls, cut_off=answer.cut_off, usage=answer.usage)
    *content, finish, usage = map(server_event, chat_chunks(reply))
    if answer.reasoning:
        content.insert(0, server_event(chat_chunk({"reasoning_content": answer.reasoning})))
    return content, [finish, usage, END_OF_CHAT]


def chat_chunks(reply):
    """The reply as the chunks of a streamed chat completion."""
    yield chat_chunk({"role": "assistant", "content": reply.text})
    for index, call in enumerate(reply.calls):
        function = {"name": call.name, "arguments": ""}
        yield chat_chunk({"tool_calls": [{"index": index, "id": call.id, "type": "function", "function": function}]})
        yield chat_chunk({"tool_calls": [{"index": index, "function": {"arguments": call.arguments}}]})
    yield chat_chunk({}, "length" if reply.cut_off else "tool_calls" if reply.calls else "stop")
    usage = {
        "prompt_tokens": reply.usage.input_tokens,
        "completion_tokens": reply.usage.output_tokens,
        "total_tokens": reply.usage.tokens,
        "prompt_tokens_details": {"cached_tokens": reply.usage.cached_tokens},
    }
    yield chat_chunk({}) | {"choices": [], "usage": usage}


def chat_chunk(delta, finish_reason=None):
    return {
        "id": "chatcmpl-scripted",
        "object": "chat.completion.chunk",
        "created": 0,
        "model": "scripted",
        "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}],
    }


def error_body(status, message):
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return {"error": {"message": message, "type": kind, "param": None, "code": None}}


def error_event(message, code):
    return server_event({"error": {"message": message, "type": "server_error", "code": code}})
