"""Anthropic's Messages API."""

import json

from harness.scripted.seen import Turn, require
from harness.scripted.steps import Call
from harness.scripted.streams import named_event
from harness.scripted.streams import sign as seal

BASE = ""
ERRORS = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


def read(seen):
    require(seen.path.partition("?")[0] == "/v1/messages", f"no such route: {seen.path}")
    read_body(seen)


def read_body(seen):
    body = seen.body
    seen.schemas = {tool["name"]: tool["input_schema"] for tool in body.get("tools", [])}
    seen.forced = body.get("tool_choice", {}).get("type") in ("any", "tool")
    thinking = body.get("thinking", {})
    require(
        not (seen.forced and thinking.get("type") in ("enabled", "adaptive")),
        "Thinking may not be enabled when tool_choice forces tool use.",
    )
    require(body["max_tokens"] > thinking.get("budget_tokens", 0), "max_tokens must pass budget_tokens")
    require(seen.raw.count(b'"cache_control":') <= 4, "at most 4 blocks may have cache_control")
    seen.system = _text(_blocks(body.get("system", [])))
    for message in body["messages"]:
        blocks = _blocks(message["content"])
        require(blocks, "all messages must have non-empty content")
        seen.turns += [_assistant(blocks)] if message["role"] == "assistant" else map(_user, blocks)


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(blocks):
    texts = [block["text"] for block in blocks if block["type"] == "text"]
    require(all(map(str.strip, texts)), "text content blocks must contain non-whitespace text")
    return "".join(texts)


def _assistant(blocks):
    turn = Turn("assistant", _text(blocks))
    require(blocks[-1]["type"] != "thinking", "the final block in an assistant message cannot be thinking")
    for block in blocks:
        if block["type"] == "thinking":
            require(block.get("signature") == seal(block["thinking"]), "Invalid signature in thinking block")
            require(blocks[0]["type"].endswith("thinking"), "the first block must be thinking")
            turn.reasoning = block["signature"]
        elif block["type"] == "tool_use":
            turn.calls.append(Call(block["name"], json.dumps(block["input"], ensure_ascii=False), block["id"]))
    return turn


def _user(block):
    is_result = block["type"] == "tool_result"
    blocks = _blocks(block.get("content", [])) if is_result else [block]
    require(blocks or not block.get("is_error"), "content cannot be empty if is_error is true")
    images = [block["source"]["data"] for block in blocks if block["type"] == "image"]
    return Turn("tool" if is_result else "user", _text(blocks), call_id=block.get("tool_use_id"), images=images)


def events(answer, number):
    usage = {
        "input_tokens": answer.usage.input_tokens - answer.usage.cached_tokens,
        "cache_read_input_tokens": answer.usage.cached_tokens,
        "output_tokens": 1,
    }
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "scripted"}
    content = [named_event("message_start", message=message | {"content": [], "usage": usage})]
    for index, (block, *deltas) in enumerate(_content(answer)):
        content.append(named_event("content_block_start", index=index, content_block=block))
        content += [named_event("content_block_delta", index=index, delta=delta) for delta in deltas]
        content.append(named_event("content_block_stop", index=index))
    reason = "max_tokens" if answer.cut_off else "tool_use" if answer.calls else "end_turn"
    usage = {"output_tokens": answer.usage.output_tokens}
    finish = named_event("message_delta", delta={"stop_reason": reason}, usage=usage)
    return content, [finish, named_event("message_stop")]


def _content(answer):
    if answer.reasoning:
        yield (
            {"type": "thinking", "thinking": "", "signature": ""},
            {"type": "thinking_delta", "thinking": answer.reasoning},
            {"type": "signature_delta", "signature": seal(answer.reasoning)},
        )
    if answer.text:
        yield {"type": "text", "text": ""}, {"type": "text_delta", "text": answer.text}
    for call in answer.calls:
        yield (
            {"type": "tool_use", "id": call.id, "name": call.name, "input": {}},
            {"type": "input_json_delta", "partial_json": call.arguments},
        )


def error_body(status, message):
    return {"type": "error", "error": {"type": ERRORS.get(status, "api_error"), "message": message}}


def error_event(message, code):
    return named_event("error", error={"type": code or "overloaded_error", "message": message})
