"""Amazon Bedrock's ConverseStream, whose events come in AWS's binary frames."""

import json
import re
import struct
import zlib
from itertools import pairwise

from harness.scripted.seen import Turn, require
from harness.scripted.steps import Call
from harness.scripted.streams import sign as seal

BASE = ""
ERRORS = {400: "ValidationException", 403: "AccessDeniedException", 429: "ThrottlingException"}


def read(seen):
    require(re.fullmatch(r"/model/[^/]+/converse-stream", seen.path), f"no such route: {seen.path}")
    require(seen.headers.get("Authorization"), "Missing Authentication Token")
    body, tools = seen.body, seen.body.get("toolConfig", {})
    specs = [tool["toolSpec"] for tool in tools.get("tools", []) if "toolSpec" in tool]
    seen.schemas = {spec["name"]: spec["inputSchema"]["json"] for spec in specs}
    seen.forced = bool({"any", "tool"} & tools.get("toolChoice", {}).keys())
    seen.system = "".join(block.get("text", "") for block in body.get("system", []))
    require(seen.raw.count(b'"cachePoint"') <= 4, "a request has at most 4 cache points")
    roles = [message["role"] for message in body["messages"]]
    require(all(role != following for role, following in pairwise(roles)), "roles must alternate")
    for message in body["messages"]:
        blocks = [block for block in message["content"] if "cachePoint" not in block]
        require(all(block["text"].strip() for block in blocks if "text" in block), "a text block is blank")
        seen.turns += [_assistant(blocks)] if message["role"] == "assistant" else map(_user, blocks)


def _assistant(blocks):
    turn = Turn("assistant", "".join(block.get("text", "") for block in blocks))
    for block in blocks:
        if use := block.get("toolUse"):
            turn.calls.append(Call(use["name"], json.dumps(use["input"]), use["toolUseId"]))
        elif reasoning := block.get("reasoningContent"):
            turn.reasoning = reasoning["reasoningText"]["signature"]
    return turn


def _user(block):
    result = block.get("toolResult")
    blocks = result["content"] if result else [block]
    text = "".join(block.get("text", "") for block in blocks)
    images = [block["image"]["source"]["bytes"] for block in blocks if "image" in block]
    return Turn("tool" if result else "user", text, call_id=result and result["toolUseId"], images=images)


def events(answer, number):
    content = [_event("messageStart", role="assistant")]
    for index, (start, *deltas) in enumerate(_blocks(answer)):
        content += [_event("contentBlockStart", contentBlockIndex=index, start=start)] if start else []
        content += [_event("contentBlockDelta", contentBlockIndex=index, delta=delta) for delta in deltas]
        content.append(_event("contentBlockStop", contentBlockIndex=index))
    reason = "max_tokens" if answer.cut_off else "tool_use" if answer.calls else "end_turn"
    usage = {
        "inputTokens": answer.usage.input_tokens - answer.usage.cached_tokens,
        "cacheReadInputTokens": answer.usage.cached_tokens,
        "outputTokens": answer.usage.output_tokens,
        "totalTokens": answer.usage.tokens,
    }
    return content, [
        _event("messageStop", stopReason=reason),
        _event("metadata", usage=usage, metrics={"latencyMs": 1}),
    ]


def _blocks(answer):
    if text := answer.reasoning:
        yield None, {"reasoningContent": {"text": text}}, {"reasoningContent": {"signature": seal(text)}}
    if answer.text:
        yield None, {"text": answer.text}
    for call in answer.calls:
        yield {"toolUse": {"toolUseId": call.id, "name": call.name}}, {"toolUse": {"input": call.arguments}}


def _event(kind, **fields):
    return _frame({":message-type": "event", ":event-type": kind}, fields)


def _frame(headers, fields):
    string_type = 7
    head = b"".join(
        struct.pack(f">B{len(name)}sBH", len(name), name.encode(), string_type, len(value)) + value.encode()
        for name, value in (headers | {":content-type": "application/json"}).items()
    )
    payload = json.dumps(fields).encode()
    return _with_checksum(_with_checksum(struct.pack(">II", 16 + len(head) + len(payload), len(head))) + head + payload)


def _with_checksum(data):
    return data + struct.pack(">I", zlib.crc32(data))


def error_body(status, message):
    return {"message": message}


def error_event(message, code):
    return _frame({":message-type": "exception", ":exception-type": "throttlingException"}, {"message": message})
